"""Receivers on loopback, and patience for what the service does in the background."""

import json
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

PATIENCE = 90  # seconds; a first check compiles the kernels


def eventually(find):
    """The first true result of `find`."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(httpx.ConnectError):
            if found := find():
                return found
        time.sleep(0.1)
    raise AssertionError("it never happened")


class Hook(ThreadingHTTPServer):
    """Answers `status` once `answering` is set. `posts` has the headers, body and status of each answered attempt."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.status, self.posts = f"http://127.0.0.1:{self.server_port}/secret-path", 200, []
        self.answering, self.called = threading.Event(), threading.Event()
        self.answering.set()

    @property
    def taken(self):
        return [json.loads(body) for _, body, status in self.posts if status == 200]

    def __enter__(self):
        threading.Thread(target=self.serve_forever).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.called.set()
        self.server.answering.wait()
        self.server.posts.append((self.headers, body, status := self.server.status))
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def alertmanager(program, directory):
    """A real Alertmanager with clustering off, and its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (directory / "am.yml").write_text(json.dumps({"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}))
    flags = [
        "--config.file=am.yml",
        "--storage.path=am",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    ]
    with subprocess.Popen([program, *flags], cwd=directory, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: httpx.get(f"http://{address}/-/ready", trust_env=False).is_success)
            yield f"http://{address}"
        finally:
            process.kill()
