"""The client behind a relay that misbehaves on cue, and through a crash of the service."""

import os
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest

from streamtar_service.client import Client, ServiceError, UnreachableError, connection
from tests.service.cli.support import requests
from tests.service.running import Running

LOSE_THE_REPLY = "lose the reply"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Running(tmp_path_factory.mktemp("retries") / "data") as running:
        yield running


@pytest.fixture
def relay(service, monkeypatch):
    """Each POST meets the next of `faults`. The client's clock moves only by its own `pauses`."""
    state = SimpleNamespace(faults=[], pauses=[], keys=[])

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            state.keys += self.headers.get_all("idempotency-key", [])
            fault = state.faults.pop(0) if state.faults and self.command == "POST" else None
            if isinstance(fault, tuple):
                (status, headers), content = fault, b"<html>sorry</html>"
            else:
                reply = service.http.request(self.command, self.path, content=body, headers=dict(self.headers))
                status, headers, content = reply.status_code, {}, reply.content
            if fault != LOSE_THE_REPLY:
                self.send_response_only(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_PUT = do_POST = relay

    clock = SimpleNamespace(sleep=state.pauses.append, monotonic=lambda: sum(state.pauses))
    monkeypatch.setattr(connection, "time", clock)
    with HTTPServer(("127.0.0.1", 0), Handler) as server, Client(f"http://127.0.0.1:{server.server_port}") as client:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        state.stream = client.create(uuid4().hex, {"ms": "min"})
        yield state
        server.shutdown()


def test_a_batch_whose_reply_is_lost_counts_once_and_an_equal_batch_counts_again(relay):
    relay.faults += [LOSE_THE_REPLY, (502, {}), LOSE_THE_REPLY]
    assert relay.stream.send([{"ms": 1}] * 20, batch_size=10).accepted == 20
    assert relay.stream.describe().events == 20
    assert [relay.keys.index(key) for key in relay.keys] == [0, 0, 0, 0, 4]


def test_retry_after_is_honoured_as_seconds_or_a_date(relay):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=40), usegmt=True)
    relay.faults += [(429, {"Retry-After": "7"}), (503, {"Retry-After": later}), (503, {"Retry-After": "soon"})]
    assert relay.stream.send({"ms": 1}).accepted == 1
    assert relay.pauses == [pytest.approx(7.1, abs=0.1), pytest.approx(35, abs=6), pytest.approx(0.3, abs=0.1)]


def test_it_gives_up_in_time_and_says_how_far_it_got(relay):
    relay.faults += [None, *[LOSE_THE_REPLY] * 100]
    with pytest.raises(UnreachableError, match="accepted the first 2 events"):
        relay.stream.send([{"ms": 1}] * 3, batch_size=2)
    assert 115 <= sum(relay.pauses) <= 120


@pytest.mark.parametrize(("status", "cause"), [(400, "HTTP 400"), (500, "HTTP 500"), (200, "check the URL")])
def test_a_lasting_refusal_is_not_repeated(relay, status, cause):
    relay.faults.append((status, {}))
    with pytest.raises(ServiceError, match=cause):
        relay.stream.send({"ms": 1})
    assert relay.pauses == []


@pytest.mark.parametrize(("timeout", "retry_for", "ends_at"), [(60, 120, 120), (7, 20, 20), (60, 5, 60), (60, 0, 60)])
def test_waiting_for_replies_counts_toward_retry_for(monkeypatch, timeout, retry_for, ends_at):
    waits = []

    def never_answered(_, request):
        waits.append(request.extensions["timeout"]["read"])
        raise httpx.ReadTimeout("timed out")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", never_answered)
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=waits.append, monotonic=lambda: sum(waits)))
    with Client("http://127.0.0.1", timeout=timeout, retry_for=retry_for) as client, pytest.raises(UnreachableError):
        client.streams()
    assert sum(waits) == pytest.approx(ends_at)


@pytest.mark.skipif(not shutil.which("openssl") and not os.environ.get("CI"), reason="it needs openssl")
def test_a_lasting_tls_error_is_not_repeated_but_a_dropped_handshake_is(tmp_path, service, monkeypatch):
    pauses, pem = [], tmp_path / "self-signed.pem"
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=pauses.append, monotonic=lambda: sum(pauses)))
    with Client(service.url.replace("http", "https")) as client, pytest.raises(UnreachableError, match="SSL"):
        client.streams()
    assert pauses == []

    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost"
    subprocess.run([*request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)

    def drop_one_then_show_the_certificate():
        with listener.accept()[0] as dropped:
            dropped.recv(65536)
        with listener.accept()[0] as shown, suppress(OSError):
            context.wrap_socket(shown, server_side=True).close()

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        pool.submit(drop_one_then_show_the_certificate)
        with (
            Client(f"https://127.0.0.1:{listener.getsockname()[1]}") as client,
            pytest.raises(UnreachableError, match="CERTIFICATE_VERIFY_FAILED"),
        ):
            client.streams()
    assert len(pauses) == 1


def test_sending_outlasts_a_crash(tmp_path):
    midway, crashed = threading.Event(), threading.Event()

    def events():
        for row, event in enumerate(requests(20_000).to_dict("records")):
            if row == 18_000:  # the first chunk is sent by now
                midway.set()
                crashed.wait(60)
            yield event

    with Running(tmp_path / "data") as service, Client(service.url) as client, ThreadPoolExecutor() as pool:
        stream = client.create("crash", {"ms": "min"})
        sending = pool.submit(stream.send, events())
        assert midway.wait(120)
        assert 0 < stream.describe().events < 20_000
        service.kill()
        crashed.set()
        service.settings["port"] = service.http.base_url.port
        service.start()
        assert sending.result().accepted == stream.describe().events == 20_000
