"""Outcomes through a real service: over HTTP, with the client, and on the command line."""

import pandas as pd
import pytest

from streamtar_service.client import Client
from tests.service.running import Running

TOTALS = pd.DataFrame({"cdn": list("wxyz"), "errors": [10, 13, 8, 60], "requests": [1000, 1100, 900, 1000]})


@pytest.fixture
def client(service):
    with Client(str(service.http.base_url)) as connected:
        yield connected


def test_a_post_creates_a_stream_whose_goal_is_a_condition(service, table):
    path = "/v1/streams/conditions"
    for spelling in ("ms > 130", "ms>130"):
        reply = service.http.post(f"{path}/events", params={"avoid": spelling}, json=table.to_dict("records"))
        assert reply.json()["accepted"] == len(table)
    top = service.http.get(f"{path}/treatments", params={"toward": "worst"}).json()["treatments"][0]
    assert (top["text"], list(top["outcomes"])) == ("host = b", ["ms > 130"])
    rows = service.http.get(f"{path}/treatments", params={"minimize": "ms", "toward": "worst", "format": "rows"}).json()
    assert rows[0]["ms_mean"] == pytest.approx(table[table.host == "b"].ms.mean())


def test_the_client_sends_totals_and_watches_the_side_that_it_found(client, cli, service):
    stream = client.create("totals", {"errors": "min"}, per="requests")
    assert stream.send(TOTALS).accepted == 4
    top = stream.treatments(toward="worst")[0]
    assert (top.text, top.count, stream.describe().events) == ("cdn = z", 1000, 4000)
    assert {entry.name: entry.events for entry in client.streams()}["totals"] == 4000
    assert stream.examples(top)[0].items() >= {"cdn": "z", "errors": 60, "requests": 1000}.items()
    assert stream.watch(top).toward == "worst"
    assert "cdn = z" in cli("watches", [f"{service.http.base_url}/v1/streams/totals"]).out


def test_the_client_sends_events_that_lack_the_conditions_field(client):
    stream = client.create("absent", {"failed": {"avoid": "error is not missing"}})
    assert stream.send([{"pool": "a"}, {"pool": "c", "error": "boom"}]).accepted == 2
    assert stream.describe().outcomes[0].mean == 0.5


def test_examples_need_the_write_token_even_when_cached(tmp_path):
    reader, writer = ({"Authorization": f"Bearer {letter * 24}"} for letter in "rw")
    with Running(tmp_path / "data", write_token="w" * 24, read_token="r" * 24) as running:
        running.http.post("/v1/streams/s/events?minimize=y", json={"y": 1, "trace_id": "ab"}, headers=writer)
        assert running.http.get("/v1/streams/s/examples", headers=writer).json()[0]["trace_id"] == "ab"
        assert running.http.get("/v1/streams/s/examples", headers=reader).status_code == 403


def test_on_a_saved_summary_the_goal_flags_choose_the_outcome(cli, table):
    cli("learn requests.csv --maximize size --save summary.bin")
    answer = cli("learn summary.bin --minimize ms --toward worst --json").json()
    assert (answer["treatments"][0]["text"], list(answer["goals"])) == ("host = b", ["ms"])
    assert "host = b" in cli("ranges summary.bin", ["--avoid", "ms > 130"]).out
    assert cli("examples summary.bin --minimize ms --json").json()[0]["ms"] == table.ms.max()
    assert "Event 1" in cli("examples summary.bin --top 1").out


def test_a_long_tail_shows_its_percentiles(cli, table):
    assert "Percentiles" not in cli("learn requests.csv --minimize ms").out
    table.assign(ms=table.ms + 1000 * (table.index % 40 == 0)).to_csv("tail.csv", index=False)
    assert "Percentiles of ms" in cli("learn tail.csv --minimize ms --toward worst").out
