"""What makes a batch count once: its key, its own times, or its offsets."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.running import Running
from tests.service.samples import create, events, get, metric, ndjson, post, refused, until


@pytest.mark.parametrize("count", [2, 2000], ids=["small", "large"])
def test_a_timed_batch_without_a_key_counts_once_however_its_repeats_arrive(http, name, count):
    path, rows = create(http, name), [{"latency": "bad"}, *events(count)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: post(http, path, rows), range(16)))
    assert sorted(reply.pop("duplicate") for reply in replies) == [False, *[True] * 15]
    assert all(reply == replies[0] for reply in replies)
    assert [get(http, path)[figure] for figure in ("events", "skipped")] == [count, 1]
    assert metric(http, f'streamtar_stream_duplicates_total{{stream="{name}"}}') == 15


def test_an_exporters_retry_of_spans_counts_once(http, name):
    spans = [
        {"name": "GET /", "startTimeUnixNano": f"170000000{n}000000000", "endTimeUnixNano": f"170000000{n}500000000"}
        for n in range(3)
    ]
    for _ in range(2):
        request = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
        http.post(f"/v1/streams/{name}/otlp/v1/traces", json=request).raise_for_status()
    assert get(http, f"/v1/streams/{name}")["events"] == 3


def test_a_repeat_may_be_compressed_at_another_time(http, name):
    path, body = create(http, name), ndjson(events(5))
    replies = [http.post(f"{path}/events", content=gzip.compress(body, mtime=time)).json() for time in (1, 2)]
    assert [(reply["duplicate"], reply["total_events"]) for reply in replies] == [(False, 5), (True, 5)]


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (events(1), {}),
        (events(3), {"time_field": None}),
        ([{"latency": 1}] * 3, {}),
        ([{"latency": 1, "ts": "soon"}] * 3, {}),
    ],
    ids=["one event", "no time field", "no times", "unreadable times"],
)
def test_equal_batches_that_may_be_new_events_all_count(http, name, rows, settings):
    path = create(http, name, **settings)
    with ThreadPoolExecutor(8) as pool:
        assert not any(reply["duplicate"] for reply in pool.map(lambda _: post(http, path, rows), range(24)))
    assert get(http, path)["events"] == 24 * len(rows)


def test_neighbours_in_a_commit_do_not_lend_each_other_their_times(http, name):
    path, batches = create(http, name), [[{"latency": 1}] * 2, events(2), [{"latency": "bad"}], events(3)] * 10
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda rows: http.post(f"{path}/events", content=ndjson(rows)), batches))
    assert get(http, path)["events"] == 20 + 2 + 3


def test_a_key_of_its_own_makes_an_equal_batch_count_and_quotes_do_not_change_a_key(http, name):
    path, rows = create(http, name, events(5)), events(5)
    totals = [post(http, path, rows, key)["total_events"] for key in ("a", '"a"', '"b"', "b", '"')]
    assert totals == [10, 10, 15, 15, 20]


def test_repeats_are_known_through_restarts_until_they_expire(tmp_path):
    with Running(tmp_path / "data") as service:
        path = create(service.http, "a", events(5))
        for end in (service.kill, service.stop):
            end()
            service.start()
            assert post(service.http, path, events(5))["duplicate"]
        service.kill()
        service.settings["repeat_minutes"] = 0.002
        service.start()
        post(service.http, path, events(7))
        until(lambda: post(service.http, path, events(7))["total_events"] == 19)


def test_a_batch_with_offsets_is_taken_only_if_it_follows_on(http, name):
    path = create(http, name)

    def send(offsets, rows=events(2)):  # noqa: B008
        return http.post(f"{path}/events", json=rows, headers={"Streamtar-Offsets": json.dumps(offsets)})

    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: send({"t/0": [None, 2]}).status_code, range(8))
    assert sorted(statuses) == [200, *[409] * 7]
    assert "at offset 2" in refused(send({"t/1": [None, 1], "t/0": [1, 3]}), 409, "offset_conflict")
    refused(send({"t/0": [2, 4]}, [{"latency": "bad"}]), 422)
    for wrong in ({"t/0": 4}, {"t/0": [2, -1]}, {"t/0": [2, 2**63]}, {"": [None, 1]}, [1]):
        refused(send(wrong), 422, "input")
    assert get(http, f"{path}/offsets") == {"t/0": 2}
    assert get(http, path)["skipped"] == 0
    assert send({"t/0": [2, 4], "t/1": [None, 9]}).json()["total_events"] == 4  # although its bytes are a repeat
    assert send({"t/1": [9, 10]}, []).json()["total_events"] == 4
    assert get(http, f"{path}/offsets") == {"t/0": 4, "t/1": 10}
