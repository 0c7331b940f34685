"""Previews, and batches that are staged before they are learned."""

from tests.service.running import Running
from tests.service.samples import create, events, get, ndjson, refused


def stage(http, path, batch, rows):
    return http.put(f"{path}/staged/{batch}", content=ndjson(rows))


def learn(http, path, *ids):
    return http.post(f"{path}/staged", json={"ids": ids})


def test_a_preview_lists_each_fields_type_and_commonest_values(http):
    body = "at,ms,status,note\n" + "".join(
        f"2026-03-01T10:00:0{n}Z,{'NA' if n % 3 else 5},{'ok' if n % 4 else 'bad'},\n" for n in range(9)
    )
    assert http.post("/v1/preview", content=body).json() == [
        {"name": "at", "type": "timestamp", "values": []},
        {"name": "ms", "type": "number", "values": ["5"]},
        {"name": "status", "type": "category", "values": ["ok", "bad"]},
        {"name": "note", "type": "number", "values": []},
    ]
    assert "PNG" in refused(http.post("/v1/preview", content=b"\x89PNG...."), 415)


def test_staged_batches_are_learned_only_on_request_and_only_once(http, name):
    path = create(http, name)
    for batch, rows in {"a": events(10), "b": [*events(5, seed=1), {"region": "eu"}], "c": events(7)}.items():
        staged = stage(http, path, batch, rows).json()
        assert staged["accepted"] + staged["skipped"] == len(rows)
    assert http.delete(f"{path}/staged/c").status_code == 204
    assert "'c'" in refused(learn(http, path, "a", "b", "c"), 404)
    assert (get(http, path)["events"], get(http, path)["skipped"]) == (0, 0)

    assert learn(http, path, "a", "b").json() == learn(http, path, "a", "b").json() == {"total_events": 15}
    stage(http, path, "a", events(10)).raise_for_status()
    assert learn(http, path, "a").json() == {"total_events": 15}
    assert get(http, path)["skipped"] == 1


def test_a_batch_without_a_usable_row_is_staged_as_skipped_rows(http, name):
    path = create(http, name)
    staged = stage(http, path, "a", [{"latncy": 1}] * 3).json()
    assert (staged["accepted"], staged["skipped"]) == (0, 3)
    assert "did you mean 'latncy'" in staged["refusal"]
    learn(http, path, "a").raise_for_status()
    assert get(http, path)["problems"] == {"goal 'latency' is missing": 3}


def test_a_field_that_is_ignored_while_its_batch_waits_is_not_learned(http, name):
    path = create(http, name)
    stage(http, path, "a", events(10)).raise_for_status()
    http.patch(path, json={"ignore": ["region"]}).raise_for_status()
    learn(http, path, "a").raise_for_status()
    assert "region" not in [field["name"] for field in get(http, path)["fields"]]


def test_the_stage_is_bounded_and_a_deleted_stream_frees_its_part(tmp_path):
    rows = [{"latency": n, "note": f"n{n:0700}"} for n in range(1000)]
    with Running(tmp_path / "data", max_body_mb=1, max_in_flight_mb=2) as service:
        http = service.http
        first, second = create(http, "first"), create(http, "second")
        assert stage(http, first, "a", rows).json()["crowded"]
        refused(stage(http, second, "b", rows), 429)
        http.delete(first).raise_for_status()
        assert stage(http, second, "b", rows).json()["accepted"] == 1000
