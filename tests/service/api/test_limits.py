"""Each limit refuses what is past it, and changes nothing."""

import gzip
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from streamtar.reading import Limits
from streamtar_service.config import Config
from streamtar_service.store.writer import limits_of
from tests.service.running import Running
from tests.service.samples import GOALS, create, events, get, metric, post, refused, until

MB = 2**20
LIMITS = {"max_body_mb": 1, "max_in_flight_mb": 2, "max_fields": 20, "max_depth": 3, "max_query_cost": 30}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Running(tmp_path_factory.mktemp("limits") / "data", max_queries=2, **LIMITS) as running:
        yield running
        assert running.log == ""


@contextmanager
def _upload(service, path, declared, sent):
    """A post whose body stops short."""
    with socket.create_connection(("127.0.0.1", service.http.base_url.port), timeout=30) as connection:
        head = f"POST {path}/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {declared}\r\n\r\n"
        connection.sendall(head.encode() + b" " * sent)
        yield connection


def test_a_large_body_is_refused_however_it_comes(http, service, name):
    path = create(http, name)
    with _upload(service, path, declared=100 * MB, sent=0) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    chunked = (b" " * 65536 for _ in range(20))
    assert "max_body_mb" in refused(http.post(f"{path}/events", content=chunked), 413)
    bomb = gzip.compress(b" " * 50 * MB)
    refused(http.post(f"{path}/events", content=bomb, headers={"Content-Encoding": "gzip"}), 413)
    refused(http.put(path, content=b" " * MB), 413)
    assert get(http, path)["events"] == metric(http, "streamtar_in_flight_bytes") == 0


def test_one_stream_cannot_take_all_the_bytes_in_flight(http, service, name):
    busy, calm = create(http, name), create(http, f"{name}-calm")
    with _upload(service, busy, declared=MB, sent=MB - 10):
        until(lambda: metric(http, "streamtar_in_flight_bytes") == MB - 10)
        response = http.post(f"{busy}/events", json=events(10))
        refused(response, 429)
        assert response.headers["retry-after"] == "1"
        assert post(http, calm, events(10))["accepted"] == 10
    until(lambda: metric(http, "streamtar_in_flight_bytes") == 0)
    assert post(http, busy, events(10))["total_events"] == 10


def test_the_field_limit_counts_across_posts_and_spares_their_neighbours(http, name):
    path = create(http, name, [{"latency": 1} | {f"old{index}": 1 for index in range(15)}])

    def send(index):
        extra = {f"new{index}-{part}": 1 for part in range(10)} if index % 4 == 0 else {}
        return http.post(f"{path}/events", json={"latency": 1, "old0": 2} | extra).status_code

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(send, range(80))) == [422, 200, 200, 200] * 20
    assert get(http, path)["events"] == 61


def test_the_default_limits_are_the_librarys():
    assert limits_of(Config()) == Limits()


def test_deep_nesting_is_refused(http, name):
    path = create(http, name)
    refused(http.post(f"{path}/events", json={"latency": 1, "a": {"b": {"c": {"d": {"e": 1}}}}}), 422)
    refused(http.post(f"{path}/events", content=b"[" * 100_000), 422)


def test_costly_and_crowding_questions_are_refused(http, name):
    path = create(http, name, events(10_000))
    assert "max_query_cost" in refused(http.get(f"{path}/treatments?top=11"), 422)
    with ThreadPoolExecutor(24) as pool:
        statuses = pool.map(lambda seed: http.get(f"{path}/treatments?seed={seed}").status_code, range(96))
    assert set(statuses) == {200, 429}
    assert get(http, f"{path}/treatments")["status"] == "ok"


def test_streams_are_limited_and_uploads_and_keys_time_out(tmp_path):
    with Running(tmp_path / "data", max_streams=1, body_timeout=0.5, key_hours=0.4 / 3600) as service:
        path = create(service.http, "only")
        assert "max_streams" in refused(service.http.put("/v1/streams/second", json=GOALS), 422)
        post(service.http, path, events(1), key="k")
        with _upload(service, path, declared=100, sent=1) as connection:
            assert connection.recv(12) == b"HTTP/1.1 408"
        assert post(service.http, path, events(1), key="k")["total_events"] == 2
