"""The search's compiled loops against plain enumeration."""

import math
from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pytest

from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import add_to_each, bits_of, max_overlap, rows_of, sum_each, tally_each
from streamtar.search.gain.objective import Objective, may_exceed, squared_merit
from streamtar.search.gain.proposing.bins import (
    AMONG,
    BESIDES,
    BETWEEN,
    BINS,
    CATEGORIES,
    INTERVALS,
    MISSING,
    OTHER,
    BinCondition,
    BinnedField,
    IntervalBins,
)
from streamtar.search.gain.proposing.conditions import Proposer
from streamtar.search.gain.proposing.cuts import round_cuts
from streamtar.search.gain.proposing.histograms import Histograms
from streamtar.search.gain.proposing.pairs import _scan, interacting
from streamtar.search.gain.proposing.row_sets import RowSets
from streamtar.search.gain.selecting.model import RuleModel
from streamtar.search.gain.testing.chance import Draw, NullModel
from streamtar.search.gain.testing.scales import scales_of


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("breadth", "balance"), [(0.5, 0.0), (0.5, 0.95), (1.0, 0.0)])
def test_the_best_interval_is_the_best_of_all_intervals(seed, breadth, balance):
    rng, size = np.random.default_rng(seed), 12
    bins = rng.integers(size, size=2000).astype(np.uint8)
    target = Target(rng.normal(size=2000) + rng.normal(size=size)[bins], rng.uniform(1, 3, 2000), np.ones(2000))
    field, only = IntervalBins("x", INTERVALS, bins, size, size, np.arange(1.0, size), None), np.arange(1)
    histograms = Histograms(RowSets([field], 2000), target, only)
    proposer = Proposer([field], Objective(breadth, 2.0, target.total, 0.0, target.unseen, balance), 1)
    merits = {
        ends: proposer.merit(
            (BinCondition(0, BETWEEN, ends),), histograms.tallies[(bins >= ends[0]) & (bins <= ends[1])].sum(axis=0)
        )
        for ends in combinations_with_replacement(range(size), 2)
    }
    [best] = proposer.propose(histograms.under(()), only, (), 1)
    assert best.rule[0].bins == max(merits, key=merits.get)
    assert best.merit == pytest.approx(max(merits.values()))
    above = [proposer.propose(histograms.under(()), only, (), 1, best.merit * factor) for factor in (0.99, 1.01)]
    assert [[one.rule for one in found] for found in above] == [[best.rule], []]


def _unweighted(values):
    return Target(values, np.ones(len(values)), np.ones(len(values)))


def _weighted(rng, values):
    counts = rng.integers(1, 4, len(values)).astype(float)
    return Target(values, counts * rng.uniform(1, 3, len(values)), counts)


@pytest.mark.parametrize("fields", [1, 3, 4, 5, 9])
@pytest.mark.parametrize("share", [0.0, 0.1, 0.9, 1.0])
def test_histograms_of_dense_and_sparse_fields_agree_with_a_recount(fields, share):
    rng, rows = np.random.default_rng(fields), 1000
    target, inside = _weighted(rng, rng.normal(size=rows)), rng.random(rows) < share
    present = rng.random((fields + 2, rows)) < rng.choice([0, 0.05, 0.5, 1], (fields + 2, 1))
    bins = np.where(present, rng.integers(MISSING, size=present.shape), MISSING).astype(np.uint8)
    row_sets = RowSets([BinnedField(str(at), CATEGORIES, its, 254, 254) for at, its in enumerate(bins)], rows)
    active = np.sort(rng.permutation(len(bins))[:fields])
    expected = np.zeros((fields, BINS, 4))
    for place, field in enumerate(active):
        np.add.at(expected[place], bins[field][inside], target.tallies[inside])
    found = Histograms(row_sets, target, active).of(bits_of(inside))
    assert np.allclose(found, expected)
    assert not found[expected[:, :, 3] == 0].any()


@pytest.mark.parametrize("seed", range(10))
def test_histograms_of_bundled_fields_agree_with_a_recount(seed):
    rng, rows = np.random.default_rng(seed), 5000
    target = _weighted(rng, rng.normal(size=rows))
    in_use = [[*range(size), *[OTHER, MISSING][: rng.integers(3)]] for size in rng.choice([1, 2, 3, 15, 254], 60)]
    bins = np.array([rng.choice(its, rows) for its in in_use], np.uint8)
    row_sets = RowSets([BinnedField(str(at), CATEGORIES, its, 254, 254) for at, its in enumerate(bins)], rows)
    assert len(row_sets.bundles.sizes) < len(bins)
    active = np.sort(rng.permutation(len(bins))[:45])
    histograms = Histograms(row_sets, target, active)
    first, second = np.flatnonzero([len(its) > 3 for its in in_use])[:2].tolist()
    wider = (BinCondition(first, BESIDES, (0,)),)
    meets = (bins[first] != 0) & (bins[first] != MISSING)
    narrower = (*wider, BinCondition(second, BETWEEN, (1, 200)))  # it is found from what it leaves of the wider
    for rule, inside in ((wider, meets), (narrower, meets & (bins[second] >= 1) & (bins[second] <= 200))):
        expected = np.zeros((len(active), BINS, 4))
        for place, field in enumerate(active):
            np.add.at(expected[place], bins[field][inside], target.tallies[inside])
        assert np.allclose(histograms.under(rule), expected)


@pytest.mark.parametrize("seed", range(10))
def test_the_quick_bound_never_rules_out_a_higher_merit(seed):
    rng = np.random.default_rng(seed)
    aim = Objective(0.5, rng.uniform(0, 5), 1e4, 0.0, rng.choice([0.0, 30.0]), rng.choice([0.0, 0.95]))
    for weight in np.geomspace(1, 1e4, 200):
        excess, count, cost = weight * rng.random(), weight * rng.uniform(0.1, 1), rng.uniform(0, 40)
        tally = weight, excess, excess**2 / count * rng.lognormal(1), count, cost, aim
        assert may_exceed(0.999999 * squared_merit(*tally), *tally)
        assert not may_exceed(100 * excess**2 / (weight * aim.total), *tally)


@pytest.mark.parametrize("cell", [(0, 0), (0, 2), (1, 0), (2, 1)])  # value 0 is the commonest, whose rows are skipped
def test_the_scan_of_pairs_finds_the_one_cell_that_interacts(cell):
    rng, rows = np.random.default_rng(0), 6000
    bins = rng.choice(3, (5, rows), p=[0.4, 0.3, 0.3]).astype(np.uint8)
    target = _unweighted(rng.normal(size=rows) + 2 * ((bins[1] == cell[0]) & (bins[3] == cell[1])))
    row_sets = RowSets([BinnedField(str(at), CATEGORIES, its, 3, 3) for at, its in enumerate(bins)], rows)
    seeds = interacting(Histograms(row_sets, target, np.arange(5)), range(5))
    assert sorted(seeds[:2]) == [BinCondition(1, AMONG, cell[:1]), BinCondition(3, AMONG, cell[1:])]


@pytest.mark.parametrize("seed", range(5))
def test_the_model_leaves_what_least_squares_leaves(seed):
    rng, rows = np.random.default_rng(seed), 700
    masks = list(rng.random((5, rows)) < rng.random((5, 1)))
    masks += [~masks[0], masks[1] & masks[2], masks[1] | masks[2]]  # the first and the last follow from the others
    target = _weighted(rng, rng.normal(size=rows) + rng.normal(size=8) @ masks)
    model, explained = RuleModel.of(target), 0
    for mask in masks:
        model, addition = model.with_rule(bits_of(mask))
        explained += addition.explains
    design, roots = np.column_stack([np.ones(rows), *masks]), np.sqrt(target.weights)
    fitted = design @ np.linalg.lstsq(design * roots[:, None], target.values * roots)[0]
    assert len(model.rules) == 6
    assert np.allclose(model.residual.deviations, target.values - fitted)
    assert explained == pytest.approx(1 - model.residual.variance / target.variance)


@pytest.mark.parametrize("size", [1, 63, 64, 65, 1000])
def test_bits_agree_with_masks(size):
    one, other = np.random.default_rng(size).random((2, size)) < 0.9
    assert rows_of(bits_of(one)).tolist() == np.flatnonzero(one).tolist()
    assert max_overlap(bits_of(one), bits_of(other)[None]) == (one & other).sum() / max((one | other).sum(), 1)
    tallies = np.random.default_rng(0).random((size, 4))
    assert np.allclose(tally_each(tallies, np.array([bits_of(one), bits_of(other)])), [one @ tallies, other @ tallies])
    sets, values = np.array([bits_of(one), bits_of(other)]), tallies[:, 0].copy()
    assert np.allclose(sum_each(values, sets), [one @ values, other @ values])
    add_to_each(values, sets, np.array([2.0, -5.0]))
    assert np.allclose(values, tallies[:, 0] + 2 * one - 5 * other)


@pytest.mark.parametrize("seed", range(40))
def test_the_bound_is_that_of_the_best_of_all_tilts(seed):
    rng = np.random.default_rng(seed)
    terms = rng.lognormal(sigma=seed / 12, size=60) * rng.choice([-1, 1, 1], 60)
    counts, shares = np.ceil(300 / (1 + terms**2)), np.full(60, 10 ** rng.uniform(-3, -0.2))
    draw = Draw(terms, counts, shares)
    excess = rng.uniform(1, 12) * math.sqrt(draw.variance)
    tilts = excess / draw.variance * np.geomspace(1 / 4096, 16, 4000)
    tilted = tilts[:, None] * terms
    logs = np.logaddexp(np.log1p(-shares), np.log(shares) + tilted) - shares * tilted
    assert draw.surprise(excess) == pytest.approx((tilts * excess - logs @ counts).max(), rel=0.005)


@pytest.mark.parametrize("failures", [3, 6, 12])
def test_the_bound_never_claims_more_than_the_exact_tail(failures):
    events, chosen = 10_000, 500
    surprise = NullModel(_unweighted(1.0 * (np.arange(events) < failures))).surprise(np.arange(events) < chosen, 1)
    exact = -math.log(math.comb(chosen, failures) / math.comb(events, failures))  # all failures among the chosen
    assert 0.9 * exact < surprise < 1.001 * exact


@pytest.mark.parametrize("seed", range(10))
def test_cuts_fit_a_byte_and_each_separates_values(seed):
    rng = np.random.default_rng(seed)
    values = np.unique(rng.standard_cauchy(4000))
    cuts = round_cuts(values, np.ceil(rng.pareto(seed / 10 + 0.7, len(values)) * 1e3))
    positions = np.searchsorted(values, cuts)
    assert 0 < len(cuts) <= 250
    assert positions[0] > 0
    assert positions[-1] < len(values)
    assert (np.diff(positions) > 0).all()


@pytest.mark.parametrize("seed", range(10))
def test_the_scan_gives_each_pair_the_strongest_of_all_its_cells(seed):
    rng = np.random.default_rng(seed)
    sizes, tallies = rng.integers(0, 7, 5), _weighted(rng, rng.normal(size=150)).tallies
    groups = np.array([rng.choice(size + 1, 150, p=rng.dirichlet(np.ones(size + 1))) for size in sizes]).T
    starts, found = np.cumsum([0, *(sizes + 1)]), np.zeros((10, 5))
    _scan(np.ascontiguousarray(groups + starts[:-1], np.uint16), starts, tallies, found)

    def strength(down, across):
        if not (down & across).any():
            return 0
        weight, excess = tallies[down & across, :2].sum(axis=0)
        usual = sum(tallies[rows, 1].sum() / tallies[rows, 0].sum() for rows in (down, across))
        return max(min(excess, excess - weight * usual), 0) ** 2 / weight

    for second, first in combinations(range(5), 2):
        cells = product(range(sizes[first]), range(sizes[second]))
        strengths = {(first, i, second, j): strength(groups[:, first] == i, groups[:, second] == j) for i, j in cells}
        best, *cell = found[first * (first - 1) // 2 + second]
        assert best == pytest.approx(max(strengths.values(), default=0))
        assert best == pytest.approx(strengths.get(tuple(cell), 0))


@pytest.mark.parametrize("rows", [16, 17, 31, 1024, 1500, 4095])
def test_each_scale_has_the_leads_of_its_blocks(rows):
    rng = np.random.default_rng(rows)
    target, inside = _weighted(rng, rng.normal(size=rows)), rng.random(rows) < 0.3
    for scale in scales_of(target.weights, target.excesses, inside, 0.3, 0.1):
        block = np.arange(rows) * int(scale.blocks) // rows
        weight, held, excess, own = (
            np.bincount(block, sums * chosen) for sums in (target.weights, target.excesses) for chosen in (1, inside)
        )
        leads = own - held / weight * excess
        assert (scale.lead, scale.lead_squared) == pytest.approx((leads.sum(), (leads**2).sum()))
