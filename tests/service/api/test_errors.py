"""Error codes, and the rules that hold on every route."""

import re
from pathlib import Path

import pytest
from fastapi import APIRouter

from streamtar.errors import StreamtarError
from streamtar_service.api.routing import ServiceRoute
from tests.service.samples import GOALS, create, events, get, refused

MANUAL = (Path(__file__).parents[3] / "docs/http.md").read_text()


def _descendants(kind):
    return [found for child in kind.__subclasses__() for found in (child, *_descendants(child))]


def test_every_documented_code_belongs_to_one_exception():
    """A code comes from its class's name, so this is what fails if a class is renamed."""
    rows = re.findall(r"^\| \d{3} \|([^|]*)\|", MANUAL, re.MULTILINE)
    documented = [code for row in rows for code in re.findall(r"`(\w+)`", row)]
    codes = [kind.code for kind in _descendants(StreamtarError)]
    assert {code: codes.count(code) for code in documented} == dict.fromkeys(documented, 1) != {}


@pytest.mark.parametrize(
    ("method", "tail", "body", "status", "code", "details"),
    [
        ("GET", "/treatments?maxsize=2", None, 422, "query", {"fields": ["maxsize"]}),
        ("GET", "/treatments?top=0&breadth=2", None, 422, "query", {"fields": ["top", "breadth"]}),
        ("GET", "/treatments?from=1&from=2", None, 422, "query", {"fields": ["from"]}),
        ("GET", "/drifts?format=csv", None, 422, "query", {"fields": ["format"]}),
        ("GET", "/watches/none", None, 404, "not_found", {}),
        ("GET", "/nothing", None, 404, "not_found", {}),
        ("PUT", "/events", None, 405, "method_not_allowed", {"allowed": ["POST"]}),
        ("PUT", "", b'{"goals": {"latency": "max"}, "time_field": "ts"}', 409, "conflict", {"fields": ["goals"]}),
        ("PUT", "", b'{"goals": {"y": "min"}, "sample_size": -1}', 422, "input", {"fields": ["sample_size"]}),
        ("POST", "/events?maximize=latency", b'{"latency": 1}', 409, "conflict", {"fields": ["goals"]}),
        ("POST", "/events?minimise=latency", b'{"latency": 1}', 422, "query", {"fields": ["minimise"]}),
        ("POST", "/events", b'{"other": 1}', 422, "missing_goal", {"goal": "latency"}),
        ("POST", "/events", b'{"latency": null}', 422, "no_usable_row", {"cause": "goal 'latency' is missing"}),
        ("POST", "/events", b"r\xe9gion,latency\neu,1\n", 422, "charset", {}),
        ("POST", "/summary", b"{}", 422, "format", {}),
        ("POST", "/watches", b" " * 300_000, 413, "too_large", {"maximum": 262_144}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_has_a_code_and_details(http, name, method, tail, body, status, code, details):
    response = http.request(method, create(http, name) + tail, content=body)
    refused(response, status, code)
    assert response.json()["details"] == details


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain", ""])
def test_settings_are_json_whichever_type_they_claim(http, name, content_type):
    body = b'\xef\xbb\xbf{"goals": {"y": "min"}}'
    assert http.put(f"/v1/streams/{name}", content=body, headers={"Content-Type": content_type}).status_code == 201


@pytest.mark.parametrize(
    "body", [b"null", b"[]", b'"text"', b"\xff", b"[" * 100_000, b'{"goals": {"y": {"best": "\\ud800"}}}'], ids=len
)
def test_odd_settings_are_refused(http, name, body):
    refused(http.put(f"/v1/streams/{name}", content=body), 422, "input")


def test_a_cached_answer_is_guarded_and_ends_with_its_stream(http, name):
    path = create(http, name, events(100))
    first, cached = (http.get(f"{path}/ranges?format=csv") for _ in range(2))
    assert cached.content == first.content
    assert cached.headers["content-type"] == "text/csv; charset=utf-8"
    refused(http.get(f"{path}/ranges?format=csv", headers={"Origin": "https://elsewhere.example"}), 403, "forbidden")
    assert get(http, path)["events"] == 100
    assert http.delete(path).status_code == 204  # the same URL as a cached answer's
    refused(http.get(f"{path}/ranges?format=csv"), 404, "not_found")
    http.put(path, json=GOALS)
    assert get(http, path)["events"] == 0


def test_a_route_must_say_which_token_it_needs():
    with pytest.raises(TypeError, match="TOKEN"):
        APIRouter(route_class=ServiceRoute).get("/open")(lambda: None)


@pytest.mark.parametrize("body", [b'{"latency": null}\n{"latency": null}', b"region,latency\neu,\nus,\n"])
def test_a_batch_of_only_bad_rows_is_refused_and_counted(http, name, body):
    path = create(http, name)
    refused(http.post(f"{path}/events", content=body, headers={"Content-Type": "text/plain"}), 422, "no_usable_row")
    refused(http.post(f"{path}/events", json={"latency": None}), 422, "no_usable_row")
    described = http.get(path).json()
    assert (described["events"], described["skipped"]) == (0, 3)
