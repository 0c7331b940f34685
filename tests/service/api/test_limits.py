"""Each limit refuses what is past it, and changes nothing."""

import gzip
import random
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest

from streamtar.reading import Limits
from streamtar.storage import codec
from streamtar_service.api.admission import SLOW_SECONDS
from streamtar_service.api.call import MIN_PROGRESS
from streamtar_service.api.summaries import MAX_SUMMARY_BYTES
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
    started = time.monotonic()
    with _upload(service, busy, declared=MB, sent=MB - 10):
        until(lambda: metric(http, "streamtar_in_flight_bytes") == MB - 10)
        response = http.post(f"{busy}/events", json=events(10))
        if time.monotonic() - started < SLOW_SECONDS:  # after which the upload would have given way
            refused(response, 429)
            assert response.headers["retry-after"] == "1"
        assert post(http, calm, events(10))["accepted"] == 10
    until(lambda: metric(http, "streamtar_in_flight_bytes") == 0)
    assert post(http, busy, events(10, 1))["accepted"] == 10


def test_slow_uploads_give_way_to_other_senders_but_keep_half_the_room(tmp_path):
    with Running(tmp_path / "data", max_body_mb=1, max_in_flight_mb=4) as service, ExitStack() as stack:
        http, uploads, rest = service.http, [], b'{"latency": 1}'
        paths = [create(http, "a"), create(http, "b")] * 2
        for path in sorted(paths):
            uploads.append(stack.enter_context(_upload(service, path, declared=MB, sent=MB - len(rest))))
            until(lambda: metric(http, "streamtar_in_flight_bytes") == len(uploads) * (MB - len(rest)))
        time.sleep(SLOW_SECONDS)
        assert post(http, create(http, "other"), events(10_000))["accepted"] == 10_000
        assert uploads[3].recv(12) == b"HTTP/1.1 429"
        assert post(http, paths[0], events(10_000))["accepted"] == 10_000  # whose own share they had filled
        assert uploads[1].recv(12) == b"HTTP/1.1 429"
        for survivor in (uploads[0], uploads[2]):
            survivor.sendall(rest)
            assert survivor.recv(12) == b"HTTP/1.1 200"
        assert metric(http, "streamtar_in_flight_bytes") == 0


def test_a_trickle_times_out_and_a_steady_upload_does_not(tmp_path):
    pieces = 400
    with Running(tmp_path / "data", body_timeout=2) as service:
        path, piece = create(service.http, "a"), b" " * MIN_PROGRESS
        # The steady upload starts first, so its own time would have run out by the time that the trickle's has.
        with _upload(service, path, pieces * len(piece) + 2, 0) as steady, _upload(service, path, MB, 0) as trickle:
            while pieces and not select.select([trickle], [], [], 0.1)[0]:
                steady.sendall(piece)
                pieces -= 1
                with suppress(ConnectionError):  # the service may have hung up since the line above
                    trickle.sendall(b" ")
            assert pieces
            assert trickle.recv(12) == b"HTTP/1.1 408"
            steady.sendall(piece * pieces + b"[]")
            assert steady.recv(12) == b"HTTP/1.1 200"


def test_an_export_restores_although_it_is_larger_than_any_batch_and_others_are_sending(http, service, name):
    source, target, draw = create(http, name), create(http, f"{name}-copy"), random.Random(0)
    for _ in range(4):
        post(http, source, [{"latency": row, "trace": draw.randbytes(500).hex()} for row in range(800)])
    summary = http.get(f"{source}/summary").content
    assert len(summary) > LIMITS["max_in_flight_mb"] * MB
    with _upload(service, source, declared=100, sent=1):
        until(lambda: metric(http, "streamtar_in_flight_bytes") == 1)
        assert http.post(f"{target}/summary", content=summary).json()["total_events"] == 3200
    assert get(http, f"{target}/ranges") == get(http, f"{source}/ranges")

    claims_more = codec.HEADER.pack(codec.MAGIC, 1, 0, MAX_SUMMARY_BYTES + 1)
    assert "inflates" in refused(http.post(f"{target}/summary", content=claims_more), 413)
    until(lambda: metric(http, "streamtar_in_flight_bytes") == 0)


def test_the_field_limit_costs_no_event(http, name):
    path = create(http, name, [{"latency": 1} | {f"old{index}": 1 for index in range(15)}])

    def send(index):
        extra = {f"new{index}-{part}": 1 for part in range(10 if index % 4 else 30)}
        return http.post(f"{path}/events", json={"latency": 1, "old0": 2} | extra).status_code

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(send, range(80))) == [200] * 80
    assert get(http, path)["events"] == 81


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
        second = service.http.put("/v1/streams/second", json=GOALS)
        assert "max_streams" in refused(second, 422)
        assert second.json()["details"] == {"limit": "max_streams", "maximum": 1}
        post(service.http, path, events(1), key="k")
        with _upload(service, path, declared=100, sent=1) as connection:
            assert connection.recv(12) == b"HTTP/1.1 408"
        assert post(service.http, path, events(1), key="k")["total_events"] == 2
