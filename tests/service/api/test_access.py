"""Tokens, origins, hosts, and what makes the service refuse to start."""

import subprocess
import sys

import pytest

from streamtar.errors import SettingsError
from streamtar_service.api import pages
from streamtar_service.config import Config
from streamtar_service.errors import NotFoundError
from tests.service.running import RefusedToStartError, Running
from tests.service.samples import GOALS, create, events, get, refused

WRITER, READER = {"Authorization": "Bearer pen"}, {"Authorization": "bearer lens"}
GRAFANA = "https://grafana.example.com"


def test_every_call_needs_its_token(tmp_path):
    with Running(tmp_path / "data", write_token="pen", read_token="lens") as service:
        http = service.http
        for template, operations in get(http, "/openapi.json")["paths"].items():
            for method in operations if template != "/healthz" else ():
                path = template.format(name="absent", id="1")
                for headers in ({}, {"Authorization": "Bearer pe"}, {"Authorization": b"Bearer \xe9"}):
                    response = http.request(method, path, headers=headers)
                    refused(response, 401)
                    assert response.headers["www-authenticate"] == "Bearer"
                writes = path.endswith(("summary", "examples")) or (method != "get" and not path.endswith("predict"))
                assert (http.request(method, path, headers=READER).status_code == 403) == writes
                assert http.request(method, path, headers=WRITER).status_code not in (401, 403)
        assert http.get("/healthz").status_code == http.head("/healthz").status_code == 200
        proxied = WRITER | {"Host": "streamtar.example.com", "Origin": "https://streamtar.example.com"}
        assert http.put("/v1/streams/a", json=GOALS, headers=proxied).status_code == 201
        assert service.log == ""


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_without_a_token_another_page_can_neither_post_nor_read(http, name, headers):
    path = create(http, name)
    refused(http.post(f"{path}/events", json=events(1), headers=headers), 403)
    refused(http.get(f"{path}/treatments", headers=headers), 403)
    refused(http.get("/metrics", headers=headers), 403)
    assert get(http, path)["events"] == 0


def test_the_services_own_page_and_a_followed_link_may_read(http, service):
    for headers in (
        {"Origin": service.url},
        {"Host": "localhost:8000", "Origin": "http://localhost:8000"},
        {"Host": "[::1]:8000"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        assert http.get("/v1/streams", headers=headers).status_code == 200


def test_a_listed_origin_may_call(tmp_path):
    with Running(tmp_path / "data", cors_origins=f"http://localhost:3000, {GRAFANA}/") as service:
        asking = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "idempotency-key",
        }
        assert service.http.options("/v1/streams/a/events", headers=asking | {"Origin": GRAFANA}).is_success
        response = service.http.get("/v1/streams", headers={"Origin": GRAFANA}).raise_for_status()
        assert response.headers["access-control-allow-origin"] == GRAFANA
        refused(service.http.get("/v1/streams", headers={"Origin": "https://elsewhere.example"}), 403)


def test_the_docs_page_runs_no_script(http):
    response = http.get("/docs")
    assert "POST /v1/streams/{name}/events" in response.text
    assert "<script" not in response.text
    assert response.headers["content-security-policy"].startswith("default-src 'none'; style-src")


def test_only_the_dashboards_own_files_are_served(http, tmp_path, monkeypatch):
    refused(http.get("/static/%2e%2e/config.py"), 404)
    monkeypatch.setattr(pages, "DASHBOARD", tmp_path / "dashboard")
    pages.DASHBOARD.mkdir()
    for file in ("dashboard/app.js", "dashboard/code.py", "outside.js"):
        (tmp_path / file).write_text("1")
    served = pages.dashboard_file("app.js")
    assert served.media_type == "text/javascript"
    assert "script-src 'self';" in served.headers["content-security-policy"]
    for file in ("code.py", "../outside.js", str(tmp_path / "outside.js")):
        with pytest.raises(NotFoundError):
            pages.dashboard_file(file)


def test_listening_beyond_loopback_needs_a_token(tmp_path):
    with pytest.raises(RefusedToStartError, match="set STREAMTAR_WRITE_TOKEN"):
        Running(tmp_path / "data", host="0.0.0.0").start()
    assert not (tmp_path / "data").exists()


def test_a_taken_port_is_named(service, tmp_path):
    port = service.http.base_url.port
    with pytest.raises(RefusedToStartError, match=f"cannot listen on 127.0.0.1, port {port}"):
        Running(tmp_path / "data", port=port).start()


@pytest.mark.parametrize(
    "settings",
    [
        {"read_token": "secret"},
        {"read_token": "secret", "write_token": "secret"},
        {"write_token": "secret words"},
        {"write_token": ""},
        {"cors_origins": "*"},
        {"cors_origins": "grafana.example.com"},
    ],
)
def test_unsafe_settings_are_refused_without_quoting_a_token(settings):
    with pytest.raises(SettingsError) as refusal:
        Config.of(**settings)
    assert "secret" not in str(refusal.value)


def test_the_settings_are_light_to_import():
    check = "import sys, streamtar_service.config; sys.exit(bool({'numpy', 'fastapi'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
