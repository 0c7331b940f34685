"""What a real browser lets a page of another origin do."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.service.running import PATIENCE, Running
from tests.service.samples import create, events, get, metric, until

FETCH = """([url, options]) => fetch(url, options).then(
    (reply) => [reply.status, reply.headers.get("ETag")], () => ["blocked", null])"""
POST = {"method": "POST", "body": '{"latency": 1}'}


class Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>elsewhere</title>")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def visitor(browser):
    with browser.new_context() as context:
        context.set_default_timeout(1000 * PATIENCE)
        yield context.new_page()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])  # the same site as the service, and another
def test_without_a_token_another_page_can_neither_post_nor_read(tmp_path, visitor, port, host):
    with Running(tmp_path / "data") as service:
        path = create(service.http, "a", events(10))
        url = service.url + path
        visitor.goto(f"http://{host}:{port}")
        for call in ([url, {}], [url, {"method": "DELETE"}], [f"{url}/events", POST]):
            assert visitor.evaluate(FETCH, call) == ["blocked", None]
        visitor.evaluate(FETCH, [f"{url}/events", POST | {"mode": "no-cors", "referrerPolicy": "no-referrer"}])
        visitor.evaluate("""(url) => navigator.sendBeacon(url, '{"latency": 1}')""", f"{url}/events")
        visitor.set_content(
            f'<script src="{url}/ranges"></script><img src="{url}/ranges?bins=2"><iframe src="{url}/ranges?bins=3">'
            f'</iframe><form method="post" enctype="text/plain" action="{url}/events">'
            """<input name='{"latency": 1, "a": "' value='"}'><button>send</button></form>"""
        )
        with visitor.expect_response(f"{url}/events") as submitted:
            visitor.get_by_role("button").click()
        assert submitted.value.status == 403
        until(lambda: metric(service.http, 'streamtar_requests_total{route="post_events",status="403"}') == 4)
        assert metric(service.http, 'streamtar_requests_total{route="ranges",status="403"}') == 3
        assert get(service.http, path)["events"] == 10


def test_without_a_token_another_name_for_this_machine_is_refused(service, visitor):
    assert visitor.goto(f"http://rebound.localhost:{service.http.base_url.port}/v1/streams").status == 403
    assert visitor.goto(f"http://localhost:{service.http.base_url.port}/v1/streams").status == 200


def test_a_listed_origin_calls_with_a_token(tmp_path, visitor, port):
    origin = f"http://localhost:{port}"
    with Running(tmp_path / "data", write_token="pen", read_token="lens", cors_origins=origin) as service:
        url = f"{service.url}/v1/streams/a"

        def call(path, token, options=None, **headers):
            headers |= {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Idempotency-Key": "k"}
            return visitor.evaluate(FETCH, [url + path, (options or {}) | {"headers": headers}])

        visitor.goto(origin)
        assert [call("/events?minimize=latency", token, POST)[0] for token in ("x", "lens", "pen")] == [401, 403, 200]
        status, etag = call("", "lens")
        assert (status, call("", "lens", **{"If-None-Match": etag})[0]) == (200, 304)
        visitor.goto(f"http://127.0.0.1:{port}")
        assert call("", "pen") == ["blocked", None]
        assert service.log == ""
