"""Streams and their events."""

import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.service.running import Running
from tests.service.samples import GOALS, NDJSON, create, events, get, metric, ndjson, post, refused


def test_a_stream_is_created_once_listed_described_and_deleted(http, service, name):
    path = f"/v1/streams/{name}"
    assert http.put(path, json=GOALS).status_code == 201
    assert http.put(path, json=GOALS).status_code == 200
    assert "sample_size" in refused(http.put(path, json=GOALS | {"sample_size": 5}), 409)
    post(http, path, events(10))

    [entry] = [entry for entry in get(http, "/v1/streams") if entry["name"] == name]
    assert entry["events"] == 10
    assert http.put(path, json=entry["settings"]).status_code == 200
    described = get(http, path)
    assert described["events"] == 10
    assert {field["name"]: field["type"] for field in described["fields"]}["region"] == "category"

    assert http.delete(path).status_code == 204
    refused(http.get(path), 404)
    assert not [
        found for found in (service.data_dir / "streams").iterdir() if found.name[0] == "." or found.name == name
    ]
    assert http.put(path, json=GOALS).json()["events"] == get(http, path)["events"] == 0


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "JSON"),
        (b'{"goals": {"y": "lowest"}}', '"min", "max"'),
        (b'{"goal": {}}', "goals"),
        (b'{"goals": {"y": {"best": NaN}}}', "goals.y"),
    ],
)
def test_bad_settings_are_refused_by_name(http, name, body, cause):
    assert cause in refused(http.put(f"/v1/streams/{name}", content=body), 422)
    refused(http.get(f"/v1/streams/{name}"), 404)


@pytest.mark.parametrize("bad", ["Upper", "-dash", "a.b", "%2e%2e", "a%0A", "x" * 65])
def test_a_bad_name_is_refused(http, bad):
    assert "name matches" in refused(http.put(f"/v1/streams/{bad}", json=GOALS), 422)


def test_unknown_paths_and_methods_are_problems(http):
    refused(http.get("/v2"), 404)
    response = http.post("/v1/streams/any")
    refused(response, 405)
    assert set(response.headers["allow"].split(", ")) == {"GET", "PUT", "PATCH", "DELETE"}


def test_goals_in_the_url_create_a_stream_and_must_agree_later(http, name):
    url = f"/v1/streams/{name}/events"
    assert "PUT" in refused(http.post(url, json=events(3)), 404)
    assert http.post(f"{url}?minimize=latency&best=region=us", json=events(3)).json()["accepted"] == 3
    assert http.post(f"{url}?best=region=us&minimize=latency", json=events(3)).json()["total_events"] == 6
    assert "latency" in refused(http.post(f"{url}?maximize=latency", json=events(3)), 409)
    assert "FIELD=VALUE" in refused(http.post(f"{url}?best=region", json=events(3)), 422)


def test_a_goal_in_the_url_agrees_with_its_json_spelling(http, name):
    http.put(f"/v1/streams/{name}", json={"goals": {"ok": {"best": True}}})
    assert http.post(f"/v1/streams/{name}/events?best=ok=true", json={"ok": False, "a": 1}).status_code == 200


@pytest.mark.parametrize("count", [1, 1000])
def test_a_refused_body_creates_no_stream(http, name, count):
    response = http.post(f"/v1/streams/{name}/events?minimize=latncy", json=events(count))
    assert "'latency'" in refused(response, 422)
    assert "empty" in refused(http.post(f"/v1/streams/{name}/events?minimize=latency"), 422)
    refused(http.get(f"/v1/streams/{name}"), 404)


def _written(rows, method):
    buffer = io.BytesIO()
    getattr(pl.DataFrame(rows), method)(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("count", [20, 2000])
def test_every_format_gives_the_same_tables(http, name, count):
    rows = events(count)
    bodies = [
        (json.dumps(rows).encode(), {"Content-Type": "application/json"}),
        (json.dumps(rows).encode(), {"Content-Type": "application/x-www-form-urlencoded"}),
        (json.dumps(rows).encode("utf-16"), {"Content-Type": "application/json; charset=utf-16"}),
        (ndjson(rows).replace(b"\n", b""), {}),
        (gzip.compress(ndjson(rows)), NDJSON | {"Content-Encoding": "gzip"}),
        (_written(rows, "write_csv"), {"Content-Type": "text/csv"}),
        (_written(rows, "write_ipc_stream"), {"Content-Type": "application/vnd.apache.arrow.stream"}),
        (_written(rows, "write_parquet"), {"Content-Type": "application/vnd.apache.parquet"}),
    ]
    expected = get(http, f"{create(http, name, rows)}/ranges")
    for index, (body, headers) in enumerate(bodies):
        path = create(http, f"{name}-{index}")
        assert http.post(f"{path}/events", content=body, headers=headers).json()["accepted"] == count
        assert get(http, f"{path}/ranges") == expected
    refused(http.post(f"{path}/events", content=b"<a/>", headers={"Content-Type": "text/xml"}), 415)


@pytest.mark.parametrize("count", [3, 3000])
def test_a_bad_row_is_skipped_and_reported_again_to_a_retry(http, name, count):
    path, rows = create(http, name), events(count)
    rows[1]["latency"] = "slow"
    reply = post(http, path, rows, key="k")
    assert (reply["accepted"], reply["skipped"], reply["problems"][0]["row"]) == (count - 1, 1, 2)
    post(http, path, events(5))
    assert post(http, path, rows, key="k") == reply
    assert (get(http, path)["events"], get(http, path)["skipped"]) == (count + 4, 1)


def test_a_key_is_for_one_body(http, name):
    path, key = create(http, name), {"Idempotency-Key": "k"}
    refused(http.post(f"{path}/events", content=b"{", headers=key), 422)  # which leaves the key unused
    post(http, path, events(2), key="k")
    assert "another body" in refused(http.post(f"{path}/events", json=events(3), headers=key), 422)
    assert get(http, path)["events"] == 2


def test_a_retry_may_be_gzipped_anew(http, name):
    path, headers = create(http, name), {"Idempotency-Key": "k", "Content-Encoding": "gzip"}
    for moment in (1, 2):
        body = gzip.compress(ndjson(events(5)), mtime=moment)
        assert http.post(f"{path}/events", content=body, headers=headers).json()["total_events"] == 5


@pytest.mark.parametrize("count", [1, 3000])
def test_retries_in_flight_together_count_once(http, name, count):
    path, rows = create(http, name), events(count)
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda _: post(http, path, rows, key="k"), range(12)))
    assert {reply["total_events"] for reply in replies} == {count} == {get(http, path)["events"]}


def test_concurrent_posts_share_commits_and_each_gets_its_own_reply(http, name):
    path, rows = create(http, name), events(600)

    def send(index):
        if index % 10 == 0:
            return refused(http.post(f"{path}/events", content=b'{"latency": '), 422)
        total = post(http, path, [rows[index]], key=str(index))["total_events"]
        assert index % 7 or get(http, path)["events"] >= total  # a read sees what was acknowledged
        return total

    with ThreadPoolExecutor(16) as pool:
        totals = [total for total in pool.map(send, range(600)) if isinstance(total, int)]
    assert sorted(totals) == list(range(1, 541))
    assert metric(http, f'streamtar_stream_commits_total{{stream="{name}"}}') < 600


def test_a_stream_can_be_deleted_under_load(http, name):
    path = create(http, name, events(100))
    calls = [lambda: http.post(f"{path}/events", json=events(500)), lambda: http.get(f"{path}/ranges")] * 20
    calls.insert(15, lambda: http.delete(path))
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda call: call().status_code, calls)) == {200, 204, 404}


def test_a_sender_may_report_the_rows_that_it_left_out(http, name):
    path = create(http, name)

    def send(skipped):
        headers = {"Streamtar-Skipped": skipped, "Idempotency-Key": "k"}
        return http.post(f"{path}/events", json=[*events(2), {}], headers=headers)

    for bad in ("3", '{"a": -1}', '{"a": 1e30}', '{"\\ud800": 1}'):
        assert "Streamtar-Skipped" in refused(send(bad), 422)
    assert [send('{"torn": 3}').json()["skipped"] for _ in range(2)] == [4, 4]
    assert get(http, path)["problems"] == {"torn": 3, "goal 'latency' is missing": 1}


def test_a_batch_with_too_many_keys_keeps_its_events_and_the_loss_shows_after_a_kill(tmp_path):
    rows = [event | {"labels": {f"hash{at}": "x"}} for at, event in enumerate(events(600))]
    with Running(tmp_path / "data", max_fields=50) as service:
        path = create(service.http, "pods")
        small, large = post(service.http, path, rows[:100]), post(service.http, path, rows[100:])
        assert (small["accepted"], large["accepted"]) == (100, 500)
        assert large["retired"]["examples"][0].startswith("labels.hash")
        service.kill()
        service.start()
        described = get(service.http, path)
        kept = sum(field["name"].startswith("labels.") for field in described["fields"])
        assert described["retired"]["values"] == small["retired"]["values"] + large["retired"]["values"] == 600 - kept
