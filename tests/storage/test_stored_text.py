"""Watches are stored as text and removed by an id that comes from it, so the grammar is part of the format."""

from streamtar import TreatmentLearner

EVENTS = [
    {
        "y": n % 7,
        "n": n % 10,
        "has": ["has", "per", "or"][n % 3],
        "tail no": ["a b", 'q"', None][n % 3],
        "ok": n % 2 == 0,
        "5xx": n % 4,
        "404": n % 5,
        "ts": f"2024-03-{1 + n % 28:02}T10:00:00Z",
    }
    for n in range(420)
]
# Each watch's text, id and count of `EVENTS`, as release 0.1.0 gave them.
RELEASED = [
    ("n < 3", "614b703ad27a", 126),
    ("n <= 5", "a6c65a792ca0", 252),
    ("2 < n <= 7.5", "2ec2df4d6f09", 210),
    ("n = 4", "bee0859a1c40", 42),
    ("has = has", "70d086006ec2", 140),
    ("has not in (or, per)", "115ec2e96112", 140),
    ('"tail no" is missing', "ef8bbaa1dc53", 140),
    ('"tail no" != "a b"', "4794435d79a4", 140),
    ("ok = true and 5xx >= 1", "f4d6d195220d", 105),
    ('"404" > 2', "f4383759b17a", 168),
    ("ts.weekday >= 6", "ed9bb578e2cb", 120),
    ("ts.weekday in (1, 2)", "73ec393cc110", 120),
]


def test_a_released_watchs_text_keeps_its_spelling_its_id_and_its_events():
    learner = TreatmentLearner({"y": "min"})
    learner.learn_many(EVENTS)
    for text, _, _ in RELEASED:
        learner.watch(text)  # as replaying a journal does
    learner.learn_many(EVENTS)
    assert [(watch.text, watch.id, watch.count) for watch in learner.watches()] == RELEASED
