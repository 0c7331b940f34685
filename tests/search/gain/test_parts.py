"""The search's compiled loops against plain enumeration."""

import math
from itertools import combinations_with_replacement

import numpy as np
import pytest

from streamtar.evidence.targets import Target
from streamtar.search.gain.bits import bits_of, max_overlap, rows_of
from streamtar.search.gain.objective import Objective
from streamtar.search.gain.proposing.bins import BETWEEN, INTERVALS, BinCondition, IntervalBins
from streamtar.search.gain.proposing.conditions import Proposer
from streamtar.search.gain.proposing.cuts import round_cuts
from streamtar.search.gain.proposing.row_sets import Histograms, RowSets
from streamtar.search.gain.testing.chance import NullModel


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
    best = next(proposer.propose(histograms.under(()), only, (), 1))
    assert best.rule[0].bins == max(merits, key=merits.get)
    assert best.merit == pytest.approx(max(merits.values()))


@pytest.mark.parametrize("size", [1, 63, 64, 65, 1000])
def test_bits_agree_with_masks(size):
    one, other = np.random.default_rng(size).random((2, size)) < 0.9
    assert rows_of(bits_of(one)).tolist() == np.flatnonzero(one).tolist()
    assert max_overlap(bits_of(one), bits_of(other)[None]) == (one & other).sum() / max((one | other).sum(), 1)


@pytest.mark.parametrize("failures", [3, 6, 12])
def test_the_bound_never_claims_more_than_the_exact_tail(failures):
    events, chosen = 10_000, 500
    surprise = NullModel(Target.unweighted(1.0 * (np.arange(events) < failures))).surprise(
        np.arange(events) < chosen, 1
    )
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
