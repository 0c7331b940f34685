"""A learner whose settings changed, against one that had them from the start."""

import numpy as np
import pytest

from streamtar import SettingsError, TreatmentLearner
from streamtar.storage import codec

GOALS = {"ms": "min"}
IGNORE = ["user", "items.card"]


def events(count, seed=0, shift_at=None):
    rng = np.random.default_rng(seed)
    rows = []
    for n, (user, zone, noise) in enumerate(
        zip(rng.integers(4, size=count), rng.integers(3, size=count), rng.random(count), strict=True)
    ):
        ms = 20 + 10 * noise + 40 * (user == 1) + 9 * (zone == 2) + 1e6 * (n % 900 == 7)
        rows.append({
            "User": {"email": f"secret{user}"},
            "items": [{"sku": int(zone), "card": f"secret-card{n % 50}"}],
            "zone": int(zone),
            "ms": float(ms + 300 * (shift_at is not None and n >= shift_at)),
        })  # fmt: skip
    return rows


def content(learner):
    return bytes(codec.unpack(learner.to_bytes())[1])


def tables(learner):
    return {one.text: (one.count, pytest.approx(one.means["ms"])) for one in learner.ranges()}


@pytest.mark.parametrize("sample_size", [0, 500, 32_768])
def test_nothing_of_an_ignored_field_stays(sample_size):
    rows = events(9000, shift_at=5000)
    changed = TreatmentLearner(GOALS, sample_size=sample_size)
    always = TreatmentLearner(GOALS, ignore=IGNORE, sample_size=sample_size)
    changed.learn_many(rows[:100])
    changed.watch("User.email = secret1")
    kept = changed.watch("zone = 2")
    changed.learn_many(rows[100:])
    always.learn_many(rows)
    assert "secret" in changed.drifts()[0].treatment
    assert b"secret" in content(changed)

    changed.reconfigure(ignore=IGNORE)

    assert b"secret" not in content(changed)
    assert b"email" not in content(changed)
    assert [watch.id for watch in changed.watches()] == [kept.id]
    assert changed.drifts()[0].treatment is None
    assert (changed.settings, changed.clone().settings) == (always.settings, always.settings)
    restored = TreatmentLearner.from_bytes(changed.to_bytes())
    for learner in (changed, always, restored):
        learner.learn_many(events(3000, seed=1))
    assert b"secret" not in content(changed)
    assert changed.field_names == {"items", "zone"}
    assert [(one.name, one.distinct, one.missing) for one in changed.describe().fields] == [
        ("items", 3, 0),
        ("zone", 3, 0),
    ]
    assert tables(changed) == tables(always) == tables(restored)


def test_a_list_that_was_cut_short_goes_whole():
    learner = TreatmentLearner(GOALS)
    learner.learn_many([{"ms": n, "items": [{"card": "secret", "pad": "x" * 2000}]} for n in range(2000)])
    learner.reconfigure(ignore=["items.card"])
    assert b"secret" not in content(learner)
    assert TreatmentLearner.from_bytes(learner.to_bytes()).events == 2000


@pytest.mark.parametrize(("old", "new"), [(None, "category"), ("category", "number"), ("category", None)])
def test_stored_values_take_their_new_type(old, new):
    before, after = ({"zone": kind} if kind else {} for kind in (old, new))
    changed, always = TreatmentLearner(GOALS, types=before), TreatmentLearner(GOALS, types=after)
    rows = events(4000)
    changed.learn_many(rows[:2500])
    changed.reconfigure(types=after)
    changed.learn_many(rows[2500:])
    always.learn_many(rows)
    assert changed.describe().fields == always.describe().fields
    assert tables(changed) == tables(always)
    assert [one.text for one in changed.treatments().treatments] == [one.text for one in always.treatments().treatments]


def test_a_value_among_binned_numbers_is_found_once_they_are_a_category():
    learner = TreatmentLearner(GOALS)
    learner.learn_many(
        [{"zip": 55555 if n % 20 == 0 else 10_000 + n, "ms": n % 7 + 50 * (n % 20 == 0)} for n in range(40_000)]
    )
    learner.reconfigure(types={"zip": "category"})
    worst = TreatmentLearner.from_bytes(learner.to_bytes()).treatments(toward="worst")[0]
    assert (worst.text, worst.count) == ("zip = 55555", pytest.approx(2000, rel=0.1))


@pytest.mark.parametrize("change", [{"ignore": ["ms"]}, {"ignore": "zone"}, {"types": {"zone": "text"}}])
def test_a_bad_change_changes_nothing(change):
    learner = TreatmentLearner(GOALS)
    learner.learn_many(events(50))
    before = learner.to_bytes()
    with pytest.raises(SettingsError):
        learner.reconfigure(**change)
    assert learner.to_bytes() == before
