import numpy as np
import pyarrow as pa
import pytest

from streamtar import RunningAverage, implied_pseudocount, laplace
from tests.search.published.oracles import learned


def averaged(values, **start):
    average = RunningAverage(**start)
    for value in values:
        average.update(value)
    return average.value


def test_a_prior_counts_as_so_many_observations():
    assert averaged([4, 8, 9]) == pytest.approx(7)
    assert averaged([4, 8, 9], prior=2, pseudocount=1.5) == pytest.approx((21 + 3) / 4.5)
    assert averaged([1, 1, 0, 1], prior=0.5, pseudocount=2) == pytest.approx(laplace(3, 1))


@pytest.mark.parametrize(("later", "pseudocount"), [(4.5, 1 / 3), (3.5, 3), (5, 0)])
def test_the_worked_pseudocounts(later, pseudocount):
    assert implied_pseudocount(3, 5, later) == pytest.approx(pseudocount)
    assert averaged([5], prior=3, pseudocount=pseudocount) == pytest.approx(later)


def test_impossible_pseudocounts():
    assert implied_pseudocount(3, 5, 3) == np.inf
    with pytest.raises(ValueError, match="between"):
        implied_pseudocount(3, 5, 6)
    with pytest.raises(ValueError, match="at least 0"):
        RunningAverage(pseudocount=-1)


def test_laplace_beats_the_plain_frequency_on_coin_flips():
    random, sizes = np.random.default_rng(0), np.array([1, 2, 3, 5, 10, 20, 100, 1000])[:, None]
    chances = random.random((len(sizes), 1000))
    heads, later = random.binomial(sizes, chances), random.binomial(100, chances) / 100

    def losses(guess):
        guess = guess.clip(1e-9, 1 - 1e-9)  # or else the frequency's loss is infinite
        squared, log = (
            later * (1 - guess) ** 2 + (1 - later) * guess**2,
            later * np.log(guess) + (1 - later) * np.log1p(-guess),
        )
        return np.array([squared.mean(axis=1), -log.mean(axis=1)])

    lead = losses(heads / sizes) - losses(laplace(heads, sizes - heads))
    assert (lead.mean(axis=1) > 0).all()
    assert (lead[:, :5] > 0).all()  # with many flips the two agree


def fitted(spread, size=30_000, **settings):
    random = np.random.default_rng(0)
    hosts = random.integers(2000, size=size)
    outcomes = 1e6 + spread * random.normal(size=2000)[hosts] + random.normal(size=size)
    outcomes[size // 2] += settings.pop("wild", 0)
    table = pa.table({"host": [f"h{host}" for host in hosts], "y": outcomes})
    learner = learned(table, {"y": "min"}, pseudocount="auto", **settings)
    assert learner.treatments().events == size
    return learner.view().evidence.pseudocount


@pytest.mark.parametrize("sample_size", [0, 4096])
@pytest.mark.parametrize("spread", [0.25, 0.5, 2])
def test_auto_finds_the_ratio_of_noise_to_the_spread_of_ranges(spread, sample_size):
    assert fitted(spread, sample_size=sample_size) == pytest.approx(1 / spread**2, rel=0.15)


def test_auto_is_bounded_on_noise_and_unmoved_by_a_wild_outcome():
    assert fitted(0, size=10_000) == 100
    assert fitted(0.5, wild=1e9) == pytest.approx(4, rel=0.15)
