import io
import random
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamtar import InputError, Interval, Missing, QueryError, Settings, SettingsError, TreatmentLearner, Values
from streamtar.reading import read_body, read_frame
from streamtar_service.client import Client, ServiceError
from streamtar_service.client.wire import to_arrow
from streamtar_service.demo_data import FLIGHTS
from tests.service.cli.support import requests
from tests.service.running import Running

EVENTS = requests().assign(cache=lambda table: (table["size"] % 3).map({0: "hit", 1: "miss"}))
EVENTS["ms"] += 30 * EVENTS["cache"].isna() + EVENTS["size"]
SETTINGS = {"goals": {"ms": "min"}, "time_field": "ts"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("client") / "data"
    with Running(data_dir, max_body_mb=1, max_rows=5000) as service, Client(service.url) as client:
        yield client


@pytest.fixture
def stream(client):
    return client.create(uuid4().hex, **SETTINGS)


@pytest.fixture
def learner():
    learner = TreatmentLearner(**SETTINGS)
    learner.learn_many(EVENTS)
    return learner


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table, lambda table: iter(table.to_dict("records"))])
def test_a_stream_answers_with_the_objects_of_a_local_learner(stream, learner, form):
    assert stream.send(form(EVENTS), batch_size=999).accepted == 3000
    assert stream.treatments(toward="worst", exclude=["ts.hour"]) == learner.treatments(
        toward="worst", exclude="ts.hour"
    )
    since = datetime(2024, 3, 1, 0, 30, tzinfo=UTC)
    assert stream.treatments(start=since) == learner.treatments(start=since)
    assert stream.ranges() == learner.ranges()
    assert stream.series(by="event") == learner.series(by="event")
    assert {type(found.condition) for found in stream.ranges()} == {Interval, Values, Missing}
    assert stream.contrast(window=1000) == learner.contrast(window=1000)
    assert (stream.describe(), stream.drifts()) == (learner.describe(), learner.drifts())
    unlabelled = [{"host": "b"}, {}, {"size": 3}]
    assert stream.predict(unlabelled) == learner.predict(unlabelled)


def test_watches_summaries_and_deletion(client, stream, learner):
    assert stream.merge(learner).total_events == stream.merge(learner).total_events == 3000
    assert stream.export().ranges() == learner.ranges()
    watch = stream.watch(stream.treatments()[0])
    stream.send({"host": "a", "ms": 1})
    assert [(found.id, found.events) for found in stream.watches()] == [(watch.id, 1)]
    assert [stream.unwatch(name) for name in ("..", "", watch.id, watch.id)] == [False, False, True, False]
    assert client.stream(stream.name).settings == learner.settings
    assert (stream.delete(), stream.delete()) == (True, False)
    assert stream.name not in [entry.name for entry in client.streams()]


def test_the_manuals_examples(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs/client.md").read_text()
    code, names = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), {}
    monkeypatch.chdir(tmp_path)
    pd.read_csv(FLIGHTS).to_csv("flights.csv", index=False)
    with Running(tmp_path / "data") as service:
        assert code.count("http://") == code.count("http://127.0.0.1:8000") == 1
        exec(code.replace("http://127.0.0.1:8000", service.url), names)
    assert (names["answer"].events, len(names["table"])) == (50_001, 5)
    assert len(names["late"]) == pytest.approx(names["answer"][0].count, rel=0.1)


def test_bad_rows_are_numbered_through_all_batches(stream):
    sent = stream.send([{"ms": 1}, {"ms": None}, {"ms": 2}, {"ms": "slow"}, {"ms": 3}], batch_size=1)
    assert (sent.accepted, sent.skipped, [problem.row for problem in sent.problems]) == (3, 2, [2, 4])
    assert stream.send([]).accepted == 0
    assert stream.send_file(io.BytesIO(b"ts;host;ms\r\n2024-03-01;a;1,5\r\n")).accepted == 1
    assert stream.describe().outcomes[0].mean == 7.5 / 4


def test_the_stream_counts_the_rows_that_the_sender_skipped(stream):
    events = [{"ms": None}] * 17_000 + [{"ms": 1}, {"ms": 2}] + [{"ms": "slow"}] * 33_000  # whole chunks are bad
    learner = TreatmentLearner(**SETTINGS)
    learner.learn_many(events)
    sent = stream.send(events, batch_size=1)
    assert (sent.accepted, sorted(sent.causes.values())) == (2, [17_000, 33_000])
    with pytest.raises(InputError, match="no row"):
        stream.send([{"ms": "slow"}])
    assert stream.describe() == learner.describe()


def test_batches_shrink_to_the_services_limits(stream):
    assert stream.send([{"note": f"x{row:0>900}", "ms": row} for row in range(3000)]).accepted == 3000
    assert stream.send([{}] + [{"ms": 1}] * 9000).skipped == 1
    assert (stream.describe().events, stream.describe().skipped) == (12_000, 1)


def test_the_client_loads_neither_the_server_nor_its_store():
    heavy = "{'fastapi', 'uvicorn', 'streamtar_service.store'}"
    script = f"import sys, streamtar_service.client; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_refusals_name_their_cause(client, stream):
    with pytest.raises(ServiceError, match="differs in goals") as refusal:
        client.create(stream.name, {"ms": "max"}, time_field="ts")
    assert (refusal.value.status, refusal.value.code, refusal.value.details) == (409, "conflict", {"fields": ["goals"]})
    with pytest.raises(ServiceError, match="cannot merge: goals"):
        stream.merge(TreatmentLearner({"other": "min"}))
    with pytest.raises(QueryError, match="top"):
        stream.treatments(top=0)
    with pytest.raises(SettingsError, match="no stream's name"):
        client.stream("a/b")


NUMBERS = [None, 0, -1.5, 0.1 + 0.2, 1.5e16, 1e300, 2**53, Decimal("2.50"), "7"]
TEXTS = [None, "NA", "a b", "00123", 2**63 + 1, True, "TRUE", float("inf"), [1, "a"], "x" * 2000, "\ud83d", "Zürich"]
STAMPS = [None, "2024-03-01T23:30:00.123456-05:00", datetime(1960, 1, 1, 1, tzinfo=timezone(timedelta(hours=9)))]
DATES = [None, date(2024, 2, 29), "0001-01-01", "2024-03-01T00:00:00Z"]


def cells(batch):
    columns = {}
    for name, column in batch.compact().columns.items():
        labels = [*column.labels.to_pylist(), None]
        texts = None if column.dense_codes() is None else [labels[code] for code in column.dense_codes()]
        columns[name] = (
            texts,
            *(lane is not None and lane.tolist() for lane in (column.dense_numbers(), column.dense_instants())),
        )
    return repr((batch.outcomes.tolist(), batch.times.tolist(), sorted(columns.items())))


@pytest.mark.parametrize("seed", range(60))
def test_the_service_reads_back_the_cells_that_were_sent(seed):
    draw = random.Random(seed)
    goal = draw.choice(["min", {"best": 1}, {"best": "NA"}, {"classes": [2, 1, 0]}])
    settings = Settings.of(
        goals={"y": goal},
        time_field=draw.choice([None, "when"]),
        types={"a": draw.choice(["number", "category"])},
        ignore=draw.sample(["b.hour", "c", "secret"], 2),
    )
    kinds = [NUMBERS, TEXTS, STAMPS, DATES]
    pools = {name: [v for kind in draw.sample(kinds, draw.choice([1, 1, 2, 4])) for v in kind] for name in "abc"}
    pools |= {"when": draw.choice([STAMPS, DATES, [1709251200, 1709251200123, None]]), "y": [0, 1, 2]}
    events = [{name: draw.choice(pool) for name, pool in pools.items()} | {"n": {"x": row}} for row in range(30)]
    [reading] = read_frame(events, settings, arrival=0)
    assert cells(read_body(to_arrow(reading.batch, settings), settings, arrival=0).batch) == cells(reading.batch)
