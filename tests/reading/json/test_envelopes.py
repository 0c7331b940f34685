"""Events inside the rows of JSON."""

import json
import math

import pytest

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import files, read_small_bodies
from streamtar.reading.json import records
from tests.reading.oracle import SETTINGS, both_ways, causes, events, ndjson, outcomes, read

ROWS = [{"y": row, "path": f"/{row % 3}x", "card": math.nan if row % 2 else "4111"} for row in range(1_500)]
HITS = [{"_source": row} for row in ROWS]
ENVELOPES = {
    "data": json.dumps({"count": 9, "links": [{"rel": "next"}], "data": ROWS}),
    "result.items": json.dumps({"result": {"items": ROWS, "more": False}}, indent=1),
    "Records": ndjson({"Records": page} for page in ([], ROWS[:700], ROWS[700:])),
    "hits.hits._source": json.dumps({"took": 3, "hits": {"total": {"value": 2}, "hits": HITS}}),
    "log": ndjson({"log": json.dumps(row) + "\n"} for row in ROWS),
    "logEvents.message": json.dumps({"logEvents": [{"message": json.dumps(row)} for row in ROWS]}),
}


@pytest.mark.parametrize("path", ENVELOPES)
def test_wrapped_events_read_like_bare_ones(path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 30_000)
    readings = both_ways(ENVELOPES[path])
    assert (events(*readings), outcomes(*readings)) == (events(read(ndjson(ROWS))), list(range(1_500)))
    assert not causes(*readings)
    for ignored in ("card", f"{path}.card"):
        settings = Settings.of(goals={"y": "min"}, ignore=[ignored])
        assert "4111" not in str(events(read(ENVELOPES[path], settings)))


def test_an_envelope_too_large_to_parse_at_once_and_a_page_without_rows(monkeypatch):
    monkeypatch.setattr(records, "STEP_BYTES", 5_000)
    monkeypatch.setattr(records, "MAX_ROW_VALUES", 100)
    reading = read(ENVELOPES["hits.hits._source"] + '\n{"error": "timeout"}')
    assert (outcomes(reading), reading.causes) == (list(range(1_500)), {"goal 'y' is missing": 1})


def test_a_container_log_keeps_its_own_fields_and_counts_plain_lines():
    reading = read(ndjson([{"log": "starting\n"}, {"log": '{"y": 5, "a": "x"}\n', "stream": "stderr"}]))
    assert (events(reading), reading.causes) == ([{"a": "x", "stream": "stderr"}], {"goal 'y' is missing": 1})


def test_rows_that_have_the_goal_are_no_envelopes():
    reading = read(ndjson([{"spans": [{"y": 1}]}, {"y": 2, "spans": [{"y": 3}]}]))
    assert (outcomes(reading), reading.skipped) == ([2], 1)


def test_a_small_envelope_among_other_bodies():
    batch, tallies = read_small_bodies([b'{"y": 1}', b'{"data": [{"y": 2}, {"y": 3}]}'], SETTINGS, arrival=0)
    assert (batch.outcomes.ravel().tolist(), [tally.accepted for tally in tallies]) == ([1, 2, 3], [1, 2])


@pytest.mark.parametrize(
    ("body", "message"),
    [('{"a": [{"y": 1}], "b": [{"y": 2}]}', "several lists"), ('{"db": {"y": 1}}', "did you mean 'db.y'")],
)
def test_no_guess_is_made(body, message):
    with pytest.raises(InputError, match=message):
        read(body)
