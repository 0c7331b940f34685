"""Rows that go straight to columns give what the same rows give as dicts."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from streamtar.core.settings import Settings
from streamtar.errors import InputError
from streamtar.reading import Limits, read_body
from streamtar.reading.assembly import COLLISION
from streamtar.reading.json import cells, parser
from tests.reading.oracle import events, ndjson, outcomes

SETTINGS = Settings.of(goals={"y": "min"}, ignore=["secret", "n.card", "l.card"])
LIMITS = Limits(max_depth=4)
KEYS = ['"a"', '"A"', '"ab"', '"b"', '"n"', '"l"', '"n.a"', '""', '"é"', '"q\\""', '"secret"', '"card"', '"Y"']
ODD_KEYS = ['"\\u0061"', '"\\ud83d"', '"\\x"', "a", '"' + "k" * 600 + '"']
VALUES = [
    ["0", "-0", "7", "-12.50", "1e3", "2.5E-3", "1E+2", "0.1234567890123456789", "9007199254740991"],
    ["9007199254740993", "1e300", "123456789012345678901234567890"],
    ['""', '"x"', '"é"', '"007"', '"null"', '"a,}"', '"2024-02-29"'],
    ['"\\n"', '"\\""', '"\\\\"', '"\\u00e9\\ud83d\\ude00"', '"x"'],
    ["true", "false"],
    ["[]", '["a", "]"]', "[1,2.50, null]", '["{\\"card\\": 1}"]'],
    ['[{"card": 1, "b": 2}]', '[{"key": "k", "value": 1}]', "[[1]]", "[[[[[[1]]]]]]"],
]
ODD_VALUES = ["01", "1.", ".5", "+1", "-", "1e", "1e+", "1e999", "NaN", "-Infinity", "tru", "nulll", "True", "[1,]"]
ODD_VALUES += ["[}", "[1", '["', '"\\', '"\\q"', '"\\ud83d"', '"\t"', '"\udcff"', "{,}", '{"a":1,}', '{"a"}', "1 2", ""]


def _object(draw, kinds, oddness, depth=0):
    def value(key):
        if draw.random() < oddness:
            return draw.choice(draw.choice([ODD_VALUES, *VALUES]))
        if key == '"n"' and draw.random() < 0.7:
            return _object(draw, kinds, oddness, depth + 1)
        return "null" if draw.random() < 0.1 else draw.choice(kinds.get(key, ["1"]))

    keys = draw.sample(KEYS, draw.randrange(7)) + [draw.choice(KEYS + ODD_KEYS)] * (draw.random() < oddness)
    gap = draw.choice(["", "", " ", " \t"])
    members = [f'"y":{draw.random()}'] * (not depth) + [f"{key}{gap}:{gap}{value(key)}" for key in keys]
    return "{" + gap + f"{gap},{gap}".join(members) + gap + "}"


def _body(draw):
    kinds, oddness = {key: draw.choice(VALUES) for key in KEYS}, draw.choice([0, 0.002, 0.02])
    rows = [_object(draw, kinds, oddness) for _ in range(250)]
    for at in draw.sample(range(len(rows)), draw.choice([0, 0, 3])):
        cut = draw.randrange(len(rows[at]))
        rows[at] = rows[at][:cut] + draw.choice(["", "\n" + rows[at][cut:], rows[at][cut + 1 :], "\n[1]", "}\n"])
    text = draw.choice(["\n", "\r\n"]).join(['{"y":0}', '{"y":1}', *rows]) + draw.choice(["", "\n", "\n\n "])
    return text.encode(errors="surrogateescape")


def _read(body, limits=LIMITS, **more):
    reading = read_body(body, SETTINGS, arrival=0, limits=limits, **more)
    # A row with two collisions may name either.
    problems = [(one.row, one.cause, one.cause == COLLISION or one.detail) for one in reading.problems]
    return events(reading), outcomes(reading), reading.causes, problems


@pytest.mark.parametrize("seed", range(60))
def test_columns_hold_what_dicts_would(seed, monkeypatch):
    draw = random.Random(seed)
    body = _body(draw)
    assert len(body) <= parser.SMALL_BYTES
    wanted = _read(body)
    monkeypatch.setattr(parser, "SMALL_BYTES", 0)
    monkeypatch.setattr(cells, "MAX_CELLS", draw.choice([100, 10_000]))
    assert _read(body) == wanted


def _found(body, max_keys=100, max_slow=10**6):
    return cells.find_cells(np.frombuffer(body, np.uint8), max_keys, 32, 10**6, max_slow)


@pytest.mark.parametrize("value", [value for kind in VALUES for value in kind] + ["null", "{}", '{ "b" : {"c":1} }'])
def test_a_valid_row_is_not_odd(value):
    assert _found(f'{{"a": {value}}}\r\n{{"b":1,"a":{value}}}\n'.encode()).is_odd.tolist() == [False, False]


def test_an_odd_row_takes_only_a_few_others_with_it():
    rows = ndjson([{"y": 1}] * 5_000).rstrip() + b"\n"
    found = _found(rows + b'{"y": NaN}\n' + rows)
    assert found.is_odd.sum() == 1
    assert len(found.is_odd) > 9_000


def test_a_step_ends_before_its_lists_pass_their_bound():
    row = b'{"a": [1,2,3,45]}\n'
    assert _found(row * 100, max_slow=305).edges[-1] == 30 * len(row)


def test_keys_that_are_data_are_left_to_dicts():
    body = b"".join(b'{"k%d": 1}\n' % row for row in range(101))
    assert _found(body) is None
    assert len(_found(body, max_keys=101).cells) == 101


def test_a_key_in_two_spellings_is_one_key():
    body = ndjson([{"y": 1}] * 5_000) + b'\n{"y": 2, "a": 1, "\\u0061": 2}'
    assert _read(body)[0][-1] == {"a": 2}


def test_more_fields_than_a_prediction_may_have_are_refused():
    body = "\n".join(json.dumps({f"k{row % 9}": "x" * 20}) for row in range(3_000)).encode()
    with pytest.raises(InputError, match="max_fields"):
        _read(body, replace(LIMITS, max_fields=8), goals_required=False)
