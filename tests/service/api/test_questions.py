"""Treatments, ranges, windows, watches, summaries and predictions over HTTP."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from streamtar import TreatmentLearner
from tests.service.samples import create, events, get, metric, post, refused

ROWS = events(4000)


@pytest.fixture(scope="module")
def path(service):
    return create(service.http, uuid4().hex, ROWS)


def _csv(response):
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(response.text)))


def test_the_answer_is_the_librarys(http, path):
    learner = TreatmentLearner(goals={"latency": "min"}, time_field="ts")
    for row in ROWS:
        learner.learn_one(row)
    answer = get(http, f"{path}/treatments", toward="worst", top=3)
    assert answer == learner.treatments(toward="worst", top=3).to_dict()
    assert answer["treatments"][0]["text"] == "region = eu"


def test_a_parameter_may_be_repeated_or_empty(http, path):
    assert get(http, f"{path}/treatments", exclude=["region", "size"], given="")["treatments"] == []


def test_an_empty_stream_has_an_empty_answer(http, name):
    path = create(http, name)
    assert get(http, f"{path}/treatments")["status"] == "empty"
    assert get(http, f"{path}/ranges") == get(http, f"{path}/drifts") == get(http, f"{path}/watches") == []
    assert http.get(f"{path}/treatments?format=csv").text.startswith("rank,text,")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("maxsize=2", "did you mean 'max_size'"),
        ("start=0", "unknown parameter"),
        ("top=0", "top"),
        ("top=1&top=2", "only once"),
        ("breadth=nan", "breadth"),
        ("format=xml", "format"),
        ("window=soon", "15m"),
        ("given=region%20~", "="),
        ("given=%ff", "UTF-8"),
    ],
)
def test_a_bad_parameter_is_named(http, path, query, cause):
    assert cause in refused(http.get(f"{path}/treatments?{query}"), 422)


def test_an_unchanged_answer_is_304_until_events_arrive(http, name):
    path = create(http, name, events(500))
    known = {"If-None-Match": http.get(f"{path}/treatments").headers["etag"]}
    assert http.get(f"{path}/treatments", headers=known).status_code == 304
    assert http.get(f"{path}/treatments?toward=worst", headers=known).status_code == 200
    post(http, path, events(1))
    assert http.get(f"{path}/treatments", headers=known).json()["events"] == 501


def test_concurrent_pollers_share_one_search(http, name):
    path = create(http, name, ROWS)
    before = metric(http, "streamtar_searches_total")
    with ThreadPoolExecutor(16) as pool:
        answers = set(pool.map(lambda _: http.get(f"{path}/treatments").raise_for_status().text, range(48)))
    assert len(answers) == metric(http, "streamtar_searches_total") - before == 1


def test_rows_and_csv_hold_the_answers_figures(http, path):
    top = get(http, f"{path}/treatments")["treatments"][0]
    row = get(http, f"{path}/treatments", format="rows")[0]
    line = _csv(http.get(f"{path}/treatments?format=csv"))[0]
    assert row["text"] == line["text"] == top["text"]
    assert row["latency_mean"] == float(line["latency_mean"]) == top["outcomes"]["latency"]["mean"]
    assert [row["latency_low"], row["latency_high"]] == top["outcomes"]["latency"]["interval"]
    regions = get(http, f"{path}/ranges", format="rows", attributes="region")
    assert sum(region["count"] for region in regions) == len(ROWS)


def test_csv_holds_no_formula(http, name):
    rows = [{"=a()": index % 2, "b;@c": f"x;+d({index % 3})", "-y": -index} for index in range(50)]
    http.post(f"/v1/streams/{name}/events?minimize=-y", json=rows).raise_for_status()
    response = http.get(f"/v1/streams/{name}/ranges?format=csv")
    lines = _csv(response)
    assert {line["attribute"] for line in lines} == {"'=a()", "b;'@c"}
    assert all(float(line["'-y_mean"]) < 0 for line in lines)  # a number stays a number
    assert ";+" not in response.text


def test_windows_and_contrast_see_a_change(http, name):
    earlier = events(20_000)
    later = [row | {"region": "ap"} if row["ts"] % 4 else row for row in events(20_000, 1, 20_000)]
    path, change = create(http, name, earlier + later), later[0]["ts"] * 1000
    assert 7500 <= get(http, f"{path}/treatments", window="10000")["events"] <= 12_500
    assert 15_000 <= get(http, f"{path}/treatments", **{"from": change})["events"] <= 25_000
    assert get(http, f"{path}/contrast", **{"from": change})["changes"][0]["text"] == "region = ap"
    assert get(http, f"{path}/contrast", format="rows", **{"from": change})[0]["ratio"] > 2


def test_a_drift_is_listed(http, name):
    later = [row | {"latency": row["latency"] + 100} for row in events(10_000, 1, 40_000)]
    path = create(http, name, events(40_000) + later)
    assert 40_000 <= get(http, f"{path}/drifts")[0]["event"] <= 45_000
    assert get(http, f"{path}/treatments", window="regime")["events"] <= 10_000


def test_a_watch_counts_later_events_exactly(http, name):
    path, pin = create(http, name, events(100)), {"text": "region = eu", "toward": "worst"}
    created, again = (http.post(f"{path}/watches", json=pin) for _ in range(2))
    assert (created.status_code, again.status_code) == (201, 200)
    refused(http.post(f"{path}/watches", json={"text": "region ~"}), 422)
    post(http, path, ROWS)

    watch = f"{path}/watches/{created.json()['id']}"
    report = get(http, watch)
    assert get(http, f"{path}/watches") == [report]
    assert (report["count"], report["verdict"]) == (sum(row["region"] == "eu" for row in ROWS), "holds")
    assert sum(point["count"] for point in get(http, watch, format="rows")) == report["count"]
    assert http.delete(watch).status_code == 204
    refused(http.get(watch), 404)
    refused(http.delete(watch), 404)


def test_a_summary_merges_once(http, path, name):
    summary, target = http.get(f"{path}/summary").content, create(http, name, events(1000, 5))
    for headers in ({"Idempotency-Key": "k"}, {"Idempotency-Key": "k"}, {}):
        reply = http.post(f"{target}/summary", content=summary, headers=headers).json()
        assert reply == {"merged": 4000, "total_events": 5000}
    assert sum(found["count"] for found in get(http, f"{target}/ranges", attributes="region")) == 5000
    other = http.get(f"{target}/summary").content
    refused(http.post(f"{target}/summary", content=other, headers={"Idempotency-Key": "k"}), 422)


def test_a_mismatched_or_damaged_summary_changes_nothing(http, path, name):
    summary, target = http.get(f"{path}/summary").content, create(http, name, goals={"latency": "max"})
    assert "goals" in refused(http.post(f"{target}/summary", content=summary), 422)
    assert "damaged" in refused(http.post(f"{target}/summary", content=summary[:-1]), 422)
    assert "not written by" in refused(http.post(f"{target}/summary", content=b"{}"), 422)
    assert get(http, target)["events"] == 0


def test_predictions_come_in_order_and_teach_nothing(http, path):
    slow, fast = http.post(f"{path}/predict", json=[{"region": "eu"}, {"region": "us"}]).json()
    assert slow["apex"] < fast["apex"]
    assert "row 2" in refused(http.post(f"{path}/predict", json=[{"region": "eu"}, 5]), 422)
    assert get(http, path)["events"] == len(ROWS)
