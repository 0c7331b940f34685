"""Loops in plain Python against their compiled forms."""

import json
import pkgutil
from importlib import import_module

import numpy as np
import polars as pl
import pytest

import streamtar
from benchmarks.speed.logs import request_logs
from streamtar import TreatmentLearner
from streamtar.core.compiling import Kernel, announcing, compile_backwards, interpreting, kernel
from streamtar.reading import read_file
from streamtar.reading.json.rows import count_values
from streamtar.search.gain.proposing import screening
from streamtar.summary.grid import COARSEST, lower_edges
from tests.engine.test_sparse_streams import rare_fields

AMPLE = 10**12
ODD_NUMBERS = [0.0, -0.0, 5e-324, -1e-300, 0.1, 999.9999999999999, -1e15, 1.7e308, -1.7e308, np.nan]
ODD_TIMES = [
    "0001-01-01",
    "2023-02-29",
    "9999-12-31T23:59:59.999999999-23:59",
    "2024-02-29 07:05+0530",
    "1969-12-31T23:59Z",
]


def halved(values, by):
    return values[0] / 2, 1.0 / by


def test_loops_are_plain_until_their_allowance_is_spent():
    loop = Kernel(halved, lambda: lambda *_: "compiled")
    with interpreting(25):
        found = [loop(np.ones(size), 0.0) for size in (10, 10, 10, 1)]
    assert found == [(0.5, np.inf), (0.5, np.inf), "compiled", "compiled"]
    assert loop(np.ones(1), 1.0) == "compiled"


def test_a_job_is_compiled_backwards_for_the_types_of_its_calls():
    first, last = (kernel(eval("lambda x: 2 * x")) for _ in range(2))  # without a source file, they are never cached
    done = []

    def job():
        assert (first(1), last(1), last(1.5), first(2)) == (2, 2, 3, 4)

    with announcing(lambda: done.append((len(first.compiled.signatures), len(last.compiled.signatures)))):
        compile_backwards(job)
        job()
    assert done == [(0, 0), (0, 1), (0, 2)]


@pytest.fixture
def compared(monkeypatch):
    """Makes each call of a loop run both ways and agree to the last bit. It holds the loops that ran."""
    ran, call, is_inside = set(), Kernel.__call__, False

    def both(loop, *arguments):
        nonlocal is_inside
        ran.add(loop)
        if is_inside:
            return call(loop, *arguments)
        copies = [argument.copy() if isinstance(argument, np.ndarray) else argument for argument in arguments]
        compiled, is_inside = loop.compiled(*arguments), True
        with interpreting(AMPLE):
            plain = call(loop, *copies)
        is_inside = False
        for one, other in zip((*_tupled(plain), *copies), (*_tupled(compiled), *arguments), strict=True):
            if one is not other:
                np.testing.assert_array_equal(one, other, err_msg=loop.__name__)
        return compiled

    monkeypatch.setattr(Kernel, "__call__", both)
    return ran


def _tupled(result):
    return result if isinstance(result, tuple) else (result,)


def _messy(rows):
    row = pl.int_range(rows)
    return request_logs(rows).select(
        "duration_ms", "time", "request_id", "route", "status", "agent", "flags", "cached", "bytes_in",
        price=pl.format("{}.{}0", row % 40, row % 7),
        odd=pl.lit(pl.Series(ODD_NUMBERS)).gather(row % len(ODD_NUMBERS)),
        seen=pl.lit(pl.Series(ODD_TIMES)).gather(row % len(ODD_TIMES)),
        rare=pl.when(row % 9 == 0).then(row % 4),
    )  # fmt: skip


def test_every_loop_gives_the_same_bits_either_way(compared, tmp_path, monkeypatch):
    frame, learner = _messy(300), TreatmentLearner({"duration_ms": "min"}, sample_size=200)
    (path := tmp_path / "events.json").write_text(json.dumps(frame.drop("odd").to_dicts(), indent=1))
    for reading in read_file(path, learner.settings):
        learner.learn_batch(reading.batch)
    learner.learn_many(frame)
    assert learner.treatments(toward="worst", top=3)
    learner.treatments(window=250, top=2, breadth=0.8)
    learner.treatments(method="tar3", top=2)
    learner.explain(window=300)
    for settings in ({"sample_size": 0}, {"weight_field": "attempts"}):
        longer = TreatmentLearner({"duration_ms": "min"}, **settings)
        longer.learn_many(request_logs(1700).select("duration_ms", "cached", "region", "attempts"))
        longer.treatments(top=2)
    rare = TreatmentLearner({"y": "min"})
    rare.learn_many(rare_fields(0, 1100, fields=40))
    rare.describe()
    monkeypatch.setattr(screening, "MAX_SEARCHED", 2)
    learner.treatments(top=1)
    count_values(np.frombuffer(bytearray(path.read_bytes()[:2000]), np.uint8))
    for level in range(COARSEST + 1):
        lower_edges(np.array(ODD_NUMBERS), level)

    modules = [import_module(found.name) for found in pkgutil.walk_packages(streamtar.__path__, "streamtar.")]
    loops = {one for module in modules for one in vars(module).values() if type(one) is Kernel}
    # The command line never runs the classifier, whose loops are therefore always compiled.
    assert {loop.__name__ for loop in loops - compared if "classifier" not in loop.__module__} == set()
