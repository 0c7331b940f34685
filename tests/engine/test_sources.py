"""No merge counts an event twice, and shards replace."""

import pickle
from itertools import permutations

import pytest

from streamtar import MergeError, TreatmentLearner
from streamtar.engine import sources
from streamtar.errors import LimitError
from streamtar.storage import codec
from tests.engine.test_reconfiguring import GOALS, IGNORE, content, events, tables
from tests.storage.frozen import stored


def learned(count, seed=0, **settings):
    learner = TreatmentLearner(GOALS, **settings)
    learner.learn_many(events(count, seed))
    return learner


def exported(learner):
    return TreatmentLearner.from_bytes(learner.to_bytes(history=False))


def as_released(learner):
    """Its export with what a migration gives in place of an id."""
    stream = learner.view().without_history()
    stream.sources = {sources.new_source(): None}
    return TreatmentLearner.from_bytes(codec.encode(stream))


@pytest.mark.parametrize("sample_size", [0, 100])
def test_an_overlap_is_refused_through_any_chain(sample_size):
    node, other = learned(1, sample_size=sample_size), learned(50, 1, sample_size=sample_size)
    early = exported(node)
    node = TreatmentLearner.from_bytes(node.to_bytes())
    node.learn_many(events(200, 2))
    chain = exported(node.clone().merge(exported(other).merge(early)))
    collector = node.clone().put_shard("node", early)
    for ours, theirs in permutations([node, early, chain, collector], 2):
        before = ours.to_bytes()
        with pytest.raises(MergeError, match="count twice"):
            ours.merge(exported(theirs))
        with pytest.raises(MergeError, match="count twice"):
            ours.put_shard("another", theirs)
        assert ours.to_bytes() == before
    assert early.merge(node, allow_overlap=True).events == 202


def test_equal_events_give_equal_answers_and_are_still_different_streams():
    template = pickle.dumps(TreatmentLearner(GOALS, sample_size=200))
    one, two = pickle.loads(template), pickle.loads(template)
    for learner in (one, two):
        learner.learn_many(events(2000))
    assert one.treatments() == two.treatments()
    assert one.merge(two).events == 4000


def test_a_summary_of_the_release_is_known_by_its_bytes_and_its_sample():
    for name in ("saved", "unsampled"):
        with pytest.raises(MergeError, match="count twice"):
            TreatmentLearner.from_bytes(stored(name)).merge(exported(TreatmentLearner.from_bytes(stored(name))))
    node, others = learned(500, sample_size=2000), as_released(learned(3000, 1, sample_size=2000))
    early = as_released(node)
    node.learn_many(events(5000, 2))
    for first, second in permutations([early, as_released(node)]):
        collector = node.clone().merge(others).merge(first)
        with pytest.raises(MergeError, match="count twice"):
            collector.merge(second)
        assert node.clone().put_shard("node", first).put_shard("node", second).events == second.events


def test_released_streams_of_few_kinds_of_event_are_not_taken_for_each_other():
    collector = TreatmentLearner(GOALS)
    for shift in range(6):
        node = collector.clone()
        node.learn_many([{"ms": (n + shift) % 2} for n in range(200)])
        collector.merge(as_released(node))
    assert collector.events == 1200


def test_shards_equal_one_learner_of_their_latest_events():
    collector, whole, nodes = learned(300, 9), learned(300, 9), {name: TreatmentLearner(GOALS) for name in "ba"}
    for seed, name in enumerate("baabb"):
        for learner in (nodes[name], whole):
            learner.learn_many([*events(700, seed), {"zone": "no goal"}])
        collector = TreatmentLearner.from_bytes(collector.put_shard(name, nodes[name]).to_bytes())
    assert (collector.shards(), collector.events, collector.describe().skipped) == ({"a": 1400, "b": 2100}, 3800, 5)
    assert tables(collector) == tables(whole) == tables(exported(collector))
    assert collector.treatments(window=10_000).events == 300
    collector.reconfigure(ignore=IGNORE)
    assert b"secret" not in content(collector)
    with pytest.raises(MergeError, match="ignore"):
        collector.put_shard("a", nodes["a"])
    assert (collector.remove_shard("a"), collector.remove_shard("a"), collector.events) == (True, False, 2400)


def test_shards_are_bounded(monkeypatch):
    monkeypatch.setattr(sources, "MAX_SHARDS", 1)
    collector = TreatmentLearner(GOALS).put_shard("a", learned(5)).put_shard("a", learned(6))
    with pytest.raises(LimitError):
        collector.put_shard("b", learned(5))
