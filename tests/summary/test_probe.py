"""Verdicts on a field's texts, which are remembered between questions."""

import gc
import weakref

import pyarrow as pa

from streamtar import TreatmentLearner
from streamtar.summary.probe import Probe


def test_only_equal_texts_share_their_verdicts():
    assert Probe(pa.array(["5m", "1h"])).numerals == 2
    assert vars(Probe(pa.array(["x", "5m", "1h"])[1:])) == {"numerals": 2}
    assert [Probe(pa.array(texts)).numerals for texts in (["5", "m1h"], ["5m1h"], ["5m', '1h"])] == [0, 1, 0]


def test_the_texts_are_not_kept():
    probe = Probe(pa.array(["/orders/1", "/orders/2"]))
    assert probe.share_routes
    texts = weakref.ref(probe.texts)
    del probe
    gc.collect()
    assert texts() is None


def test_a_verdict_follows_the_texts():
    learner = TreatmentLearner({"y": "min"})
    learner.learn_many([{"y": at, "when": f"{at + 9}:30"} for at in range(3)])
    assert learner.describe().fields[0].type == "timestamp"
    learner.learn_many([{"y": at, "when": word} for at, word in enumerate(["soon", "late", "never", "now"])])
    assert learner.describe().fields[0].type == "category"
