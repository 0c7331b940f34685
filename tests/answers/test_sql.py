"""A filter selects the same rows as `mask` and as the learner, in real databases, whatever the column's type."""

import json
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamtar import TreatmentLearner
from streamtar.answers.masks import mask
from streamtar.core.grammar import parse
from streamtar.engine.phrasing import Phrasing

SESSION_ZONES = ("UTC", "Asia/Kathmandu")
MOMENTS = [datetime(2024, 1, 3, 0, 20, tzinfo=UTC) + n * timedelta(hours=41, minutes=7) for n in range(120)]
OF_DAYS = ["x.weekday in (Sat, Sun)", "x.month = 3", "2024-02-10 <= x.date <= 2024-04-30"]
OF_TIMES = ["6 <= x.hour <= 17", "x.hour in (22, 23)", "x.hour is missing", *OF_DAYS]
NEW_YORK, DELHI = ZoneInfo("America/New_York"), timezone(timedelta(minutes=330))
AGENTS = ["Moz/5.0 (iPhone; it's) Safari/17.2", "Moz/5.0 iPhones no-Safari", "a\nSafari.", "Safari.x é", "éSafari"]
TAGS = [["beta", "Bot/1"], ["betas"], [], ["a beta", "it's"], ["x", "beta"], ["é"]]
HAS_TAGS = ["x has beta", "x has Bot/1", 'x has "it\'s"', "x has é"]


def times(spelled):
    return [*map(spelled, MOMENTS), None]


# Each case has the cells as they were sent, the types that a database may hold them in, and conditions.
CASES = {
    "utc": (times(lambda t: f"{t:%FT%TZ}"), ["TIMESTAMPTZ", "TIMESTAMP", "TEXT"], OF_TIMES),
    "naive": (times(lambda t: f"{t:%F %T}"), ["TIMESTAMP", "TEXT"], OF_TIMES),
    "summer time": (times(lambda t: t.astimezone(NEW_YORK).isoformat()), ["TIMESTAMPTZ", "TEXT"], OF_TIMES),
    "offset": (times(lambda t: t.astimezone(DELHI).isoformat()), ["TIMESTAMPTZ", "TEXT"], OF_TIMES),
    "many zones": (times(lambda t: t.astimezone([DELHI, NEW_YORK][t.day % 2]).isoformat()), ["TEXT"], OF_TIMES),
    "seconds": (times(lambda t: t.timestamp() + 0.25), ["DOUBLE PRECISION"], OF_TIMES),
    "milliseconds": (times(lambda t: int(t.timestamp()) * 1000), ["BIGINT", "DOUBLE PRECISION"], OF_TIMES),
    "nanoseconds": (times(lambda t: int(t.timestamp()) * 10**9), ["BIGINT"], OF_TIMES),
    "dates": (times(lambda t: f"{t:%F}"), ["DATE", "TEXT"], OF_DAYS),
    "compact dates": (times(lambda t: int(f"{t:%Y%m%d}")), ["BIGINT"], OF_DAYS),
    "serial dates": (times(lambda t: t.timestamp() / 86_400 + 25_569), ["DOUBLE PRECISION"], OF_TIMES),
    "times of day": (times(lambda t: f"{t:%T}"), ["TIME", "TEXT"], OF_TIMES[:3]),
    "codes": ([200, 404, 500, None], ["INTEGER", "DOUBLE PRECISION"], ["x = 404", "x != 404", "x >= 404"]),
    "mixed": (["404.0", "200", "timeout", "reset", "lost", None], ["TEXT"], ["x = 404", "x not in (404, lost)"]),
    "versions": (["1.1", "1.10", "1.9", "2.0"], ["TEXT"], ["x = 1.10", "x = 1.1", "x in (1.9, 2)", "x != 1.10"]),
    "prices": (["2.50", "3.99", "4.00", None], ["NUMERIC(9, 2)", "DOUBLE PRECISION"], ["x <= 2.5", "x = 2.50"]),
    "dashes": (["-", "-", "NA", "12", "70.5"], ["TEXT"], ["x >= 20", "x = -", "x != 12", "x is missing"]),
    "words": (["NA", "Asia", "it's", "TRUE", None], ["TEXT"], ["x = NA", "x != Asia", "x = true", "x is missing"]),
    "booleans": ([True, False, None], ["BOOLEAN"], ["x = true", "x != true"]),
    "durations": (
        [*(f"{n}00 ms" for n in range(1, 12)), "1.6s", "1m30s", "1h 2m", "250µs", "00:04:03", "-"],
        ["TEXT"],
        ["x >= 0.6s", "x < 1ms", "90s <= x < 1h", "x = 1.6s"],
    ),
    "routes": (
        [*(f"/v1/orders/{n}/items/ab{n}1?x={n}" for n in range(9)), "https://h1.test/v1/users/7", "-"],
        ["TEXT"],
        ["x.route = /v1/orders/:id/items/:id", "x.route = /v1/users/:id", "x.route is missing", "x has users"],
    ),
    "agents": ([*AGENTS, None], ["TEXT"], ["x has Safari", "x has iPhone", "x has Safari/17.2", "x has é"]),
    "lists": ([*TAGS, None], ["TEXT[]", "JSON"], HAS_TAGS),
    "lists as text": ([*map(json.dumps, TAGS), *map(str, TAGS), "beta test"], ["TEXT"], HAS_TAGS),
    "lists of numbers": ([[1, 20], [2], [12]], ["INTEGER[]", "JSON"], ["x has 2", "x has 1"]),
}


def load(database, name, cells, kind):
    def literal(cell):
        if isinstance(cell, list) and kind.endswith("[]"):
            return f"ARRAY[{', '.join(map(literal, cell))}]"
        text = cell if isinstance(cell, str) else json.dumps(cell)
        return "NULL" if cell is None else "'" + text.replace("'", "''") + "'"

    rows = ", ".join(f"({n}, CAST({literal(cell)} AS {kind}))" for n, cell in enumerate(cells))
    database.execute("DROP TABLE IF EXISTS events")
    database.execute(f'CREATE TABLE events AS SELECT * FROM (VALUES {rows}) AS sent (n, "{name}")')


def selected(database, sql):
    found = []
    for zone in SESSION_ZONES:
        database.execute(f"SET TIME ZONE '{zone}'")
        found.append([n for (n,) in database.execute(f"SELECT n FROM events WHERE {sql} ORDER BY n").fetchall()])
    assert found[0] == found[1], sql
    return found[0]


def check(database, cells, kinds, texts, name="x", **settings):
    events = [{name: cell, "y": n % 3} for n, cell in enumerate(cells)]
    learner = TreatmentLearner({"y": "min"}, **settings)
    learner.learn_many(events)
    evidence = learner.view().evidence
    for kind in kinds:
        load(database, name, cells, kind)
        for conditions in (parse(text.replace("x.", f"{name}.")) for text in texts):
            wanted = np.flatnonzero(mask(conditions, events)).tolist()
            assert 0 < len(wanted) == evidence.figures(conditions).count < len(cells), conditions
            assert selected(database, Phrasing(evidence).sql(conditions)) == wanted, (kind, conditions)


@pytest.mark.parametrize("case", CASES)
def test_a_filter_selects_the_rows_of_its_mask(database, case):
    cells, kinds, texts = CASES[case]
    if cells[-1] is None and len(cells) > len(MOMENTS):
        check(database, cells, kinds, texts, "created_at")
        check(database, cells, kinds, texts, "created_at", time_field="created_at")
    else:
        check(database, cells, kinds, texts)


@pytest.mark.parametrize("cells", [[404.0, 200.0, None], ["404.0", "200.0", None]])
def test_a_category_matches_however_its_number_is_stored(database, cells):
    text = "x = 404" if cells[0] == 404 else "x = 404.0"
    check(database, cells, ["DOUBLE PRECISION", "TEXT", "NUMERIC(9, 2)"], [text], types={"x": "category"})


@pytest.mark.parametrize("case", ["summer time", "naive", "seconds", "milliseconds", "compact dates"])
def test_the_full_filter_keeps_to_the_context_and_the_window(database, case):
    cells, kinds, _ = CASES[case]
    learner = TreatmentLearner({"y": "min"}, time_field="at")
    learner.learn_many([{"at": cell, "n": n, "y": 9 * (n >= 90) + n % 2} for n, cell in enumerate(cells)])
    answer = learner.treatments(toward="worst", given="not (n = 100)", start="2024-03-01", end="2024-07-10")
    top = [*answer.treatments, *answer.tentative][0]
    load(database, "at", cells, kinds[0])
    assert len(selected(database, top.full_sql)) == top.count < len(selected(database, top.sql))


def timed_learner(times, **settings):
    learner = TreatmentLearner({"y": "min"}, time_field="at", **settings)
    learner.learn_many([{"at": at, "n": n, "y": 9 * (n % 4 == 1) + n % 3, "pool": n % 4} for n, at in enumerate(times)])
    return learner


@pytest.mark.parametrize("window", ["100", "2500", "700..1900"])  # in the open block, and across closed ones
def test_a_window_of_so_many_events_becomes_their_times(database, window):
    times = [1_700_000_000_000 + 7 * n for n in range(3100)]
    answer = timed_learner(times).treatments(toward="worst", window=window, attributes=["pool"])
    load(database, "at", times, "BIGINT")
    first, last = map(int, window.split("..")) if ".." in window else (len(times) - int(window), len(times))
    assert (answer[0].text, answer.sql_caveat) == ("pool = 1", None)
    sql = answer[0].full_sql.replace('"pool"', "n % 4")
    assert selected(database, sql) == [n for n in range(first, last) if n % 4 == 1]


@pytest.mark.parametrize(
    "time_of",
    [lambda n: n // 1000, lambda n: n + 3000 * (n == 5), lambda n: None if n == 3050 else n],
    ids=["shared", "out of order", "missing"],
)
def test_times_that_do_not_single_out_a_window_are_owned_up_to(time_of):
    times = [None if (second := time_of(n)) is None else 1_700_000_000 + second for n in range(3100)]
    answer = timed_learner(times).treatments(toward="worst", window=200)
    assert "may hold other events" in answer.sql_caveat
    assert answer[0].full_sql.endswith(f"/* {answer.sql_caveat} */")


def test_a_window_by_arrival_and_skipped_rows_are_owned_up_to():
    learner = TreatmentLearner({"y": "min"})
    learner.learn_many([{"pool": "ab"[n % 2], "y": n % 2 + n % 7 / 10} for n in range(400)])
    assert learner.treatments()[0].full_sql == learner.treatments()[0].sql
    for window in (200, "1h"):
        assert "/* It leaves out the window" in learner.treatments(window=window)[0].full_sql
    learner.learn_many([{"pool": "a", "y": 0}, {"pool": "a"}])
    assert "skipped, of which there are 1." in learner.treatments()[0].full_sql


def test_the_full_filter_leaves_out_events_that_lack_a_chosen_outcome(duck):
    sizes = [None if n % 5 == 0 else n % 2 * 9 + n % 3 for n in range(400)]
    learner = TreatmentLearner({"y": "min"})
    learner.learn_many([{"pool": n % 2, "y": 1, "size": size} for n, size in enumerate(sizes)])
    top = learner.treatments(minimize="size")[0]
    load(duck, "size", sizes, "INTEGER")
    assert len(selected(duck, top.full_sql.replace('"pool"', "n % 2"))) == top.count == 160
