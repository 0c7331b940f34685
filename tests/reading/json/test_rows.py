"""No row of broken JSON vanishes without being counted."""

import json
import random
import tracemalloc

import pytest

from streamtar.errors import InputError
from streamtar.reading import files
from streamtar.reading.json import parser, records
from tests.reading.oracle import both_ways, causes, outcomes, read

ROWS = [{"note": "MARK" if row == 20 else "ok", "y": row, "in": {"tags": [{"k": "v"}]}} for row in range(60)]
LAYOUTS = {
    "array": json.dumps(ROWS),
    "compact": json.dumps(ROWS, separators=(",", ":")),
    "indented": json.dumps(ROWS, indent=2),
    "concatenated": "".join(map(json.dumps, ROWS)),
    "envelope": json.dumps({"count": 60, "data": ROWS, "next": None}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("broken", ['"a 5" disk"', '"say "hi", then"', '"open', 'shut"', '"c:\\"', '"5""', '{"a": 1'])
def test_a_stray_quote_or_brace_costs_one_row(layout, broken, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 500)
    readings = both_ways(LAYOUTS[layout].replace('"MARK"', broken))
    assert outcomes(*readings) == [row for row in range(60) if row != 20]
    spills = (layout, broken) == ("envelope", '{"a": 1')  # the key after the list is then one more bad row
    assert causes(*readings) == {"the row is not valid JSON": 1 + spills}


@pytest.mark.parametrize("layout", ["array", "indented", "envelope"])
def test_an_array_that_is_cut_off_anywhere_says_so(layout):
    text = LAYOUTS[layout]
    for end in random.Random(0).sample(range(400, len(text) - 20), 40):
        readings = both_ways(text[:end])
        assert causes(*readings) == {"the JSON array never ends": 1}
        assert 0 <= text[:end].count('"y"') - len(outcomes(*readings)) <= 1


def test_a_bracket_that_swallows_later_rows_is_a_refusal_with_its_place():
    with pytest.raises(InputError, match="breaks in row 21"):
        read(LAYOUTS["array"].replace('"MARK"', "[[[1"))


def test_a_row_with_millions_of_values_is_skipped_unparsed():
    read('[{"y": 1},]')  # compiles
    body = b'{"y": 1}\n{"y": 2, "a": [' + b"{}," * 2_000_000 + b'{}]}\n{"y": 3, "a": "' + b"{," * 2_500_000 + b'"}'
    tracemalloc.start()
    reading = read(body)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (outcomes(reading), reading.causes) == ([1, 3], {"the row holds too many values": 1})
    assert peak < 100e6  # the dicts alone would take 144 MB


def test_a_body_read_in_steps_is_numbered_and_limited_as_a_whole(monkeypatch):
    monkeypatch.setattr(records, "STEP_BYTES", 200)
    monkeypatch.setattr(parser, "STEP_BYTES", 200)
    monkeypatch.setattr(parser, "SMALL_BYTES", 100)
    reading = read(LAYOUTS["array"].replace('"y": 50', '"y": null'))
    assert (len(reading.batch), [problem.row for problem in reading.problems]) == (59, [51])
    assert read(json.dumps([{"y": 1, f"k{row}": [1]} for row in range(2_001)])).retired.fields == 1
