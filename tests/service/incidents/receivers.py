"""Receivers on loopback, and patience for what the service does in the background."""

import json
import re
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.service.running import PATIENCE


def eventually(find):
    """The first true result of `find`."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if found := find():
            return found
        time.sleep(0.1)
    raise AssertionError("it never happened")


class Hook(ThreadingHTTPServer):
    """Answers `status` once `answering` is set, but 200 at `mended_url`, whatever attempts are still on their way.

    `posts` has the headers, body and status of each answered attempt.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.status, self.posts = f"http://127.0.0.1:{self.server_port}/secret-path", 200, []
        self.mended_url = f"{self.url}/mended"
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
        status = 200 if self.path.endswith("/mended") else self.server.status
        self.server.posts.append((self.headers, body, status))
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def alertmanager(program, directory):
    """A real Alertmanager with clustering off, and its URL."""
    (directory / "am.yml").write_text(json.dumps({"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}))
    flags = [
        "--config.file=am.yml",
        "--storage.path=am",
        "--web.listen-address=127.0.0.1:0",
        "--cluster.listen-address=",
    ]
    log = directory / "am.log"
    with log.open("w") as errors, subprocess.Popen([program, *flags], cwd=directory, stderr=errors) as process:
        try:
            yield "http://" + eventually(lambda: re.search(r"Listening on.*(127[.\d]+:[1-9]\d*)", log.read_text()))[1]
        finally:
            process.kill()
