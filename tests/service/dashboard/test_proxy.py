"""The page behind a proxy that ends TLS, as it is deployed beyond one machine."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from playwright.sync_api import expect

from tests.programs import program
from tests.service.dashboard.streams import checkouts, press
from tests.service.running import PATIENCE, Running


@contextmanager
def tls_proxy(port, directory):
    """Yields the URL of a proxy to this port of loopback, with a certificate that it signed itself."""
    pem, context = directory / "proxy.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1"
    subprocess.run([program("openssl"), *request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context.load_cert_chain(pem)

    class Relay(BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),  # a browser drops connections as it likes
                context.wrap_socket(self.request, server_side=True) as browser,
                socket.create_connection(("127.0.0.1", port)) as service,
            ):
                while data := (source := select.select([browser, service], [], [])[0][0]).recv(2**16):
                    (service if source is browser else browser).sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield f"https://127.0.0.1:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()


def test_a_file_of_several_parts_goes_up_through_tls(browser, tmp_path):
    checkouts(400_000).write_csv(path := tmp_path / "shop.csv")
    with (
        Running(tmp_path / "data", write_token="pen") as service,
        tls_proxy(service.http.base_url.port, tmp_path) as url,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        context.set_default_timeout(1000 * PATIENCE)
        page, posts = context.new_page(), []
        page.on("request", lambda request: "/staged/" in request.url and posts.append(request.url))
        page.goto(url)
        press(page, "Enter token")
        page.get_by_label("Token", exact=True).fill("pen")
        press(page, "Use token")
        with page.expect_file_chooser() as chooser:
            press(page, "Choose a file")
        chooser.value.set_files(path)
        press(page, "latency")
        press(page, "Upload")
        expect(page.locator(".stats")).to_contain_text("400,000")
        assert [post.rpartition("/")[0] for post in posts] == [f"{url}/v1/streams/shop/staged"] * 2
        page.get_by_role("link", name="Stream", exact=True).click()
        expect(page.locator(".feed")).to_contain_text(f"curl '{url}/v1/streams/shop/events'")
