"""The service as other programs see it: through its OpenAPI, and through a Prometheus scrape."""

import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from streamtar.core.queries import Query
from streamtar_service.config import Config
from tests.service.running import Running
from tests.service.samples import create, events, get, ndjson

DOCS = Path(__file__).parents[3] / "docs"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_openapi_has_every_query_field(http):
    operation = get(http, "/openapi.json")["paths"]["/v1/streams/{name}/treatments"]["get"]
    names = {parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "query"}
    assert names == {field.alias or name for name, field in Query.model_fields.items()} | {"format"}


def test_the_docs_name_every_call_and_setting(http):
    calls, settings = (DOCS / "http.md").read_text(), (DOCS / "operations.md").read_text()
    for path in get(http, "/openapi.json")["paths"]:
        assert f"{path.removeprefix('/v1/streams/{name}')}`" in calls
    for name, field in Config.model_fields.items():
        assert field.description
        assert f"`{name}`" in settings


def test_schemathesis_finds_no_fault(tmp_path):
    (tmp_path / "hooks.py").write_text(
        "import schemathesis\nschemathesis.serializer.alias('application/x-ndjson', 'text/plain')\n"
    )
    (tmp_path / "schemathesis.toml").write_text(
        'hooks = "hooks"\n'
        '[[operations]]\nexclude-operation-id = ["create_stream", "delete_stream"]\n'
        'parameters = { "path.name" = "fuzzed" }\n'
        '[[operations]]\ninclude-operation-id = "delete_stream"\nparameters = { "path.name" = "flights" }\n'
    )
    with Running(tmp_path / "data") as service:
        create(service.http, "fuzzed", events(500))
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
        options = ["--checks", CHECKS, "--phases", "examples,fuzzing", "--max-examples", "20", "--seed", "1"]
        run = subprocess.run(
            command + options,
            cwd=tmp_path,
            env=os.environ | {"NO_PROXY": "*"},
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        assert "File" not in service.log  # no fault was traced


def test_mangled_bodies_cause_no_5xx_and_change_nothing_when_refused(http, name):
    path, draw, total = create(http, name), random.Random(0), 0
    seeds = [ndjson(events(3)), json.dumps(events(600)).encode(), b"region,latency\neu,1\nus,2\n"]
    pieces = [b"", b"\0", b"\xff", b'"', b"{", b"[]", b"null", b"NaN", b"1e999", b"\\ud800", b",", b"\n"]
    for _ in range(300):
        body = bytearray(draw.choice(seeds))
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(body))
            body[at : at + draw.randrange(6)] = draw.choice(pieces)
        media_type = draw.choice(["application/json", "text/csv", "application/vnd.apache.parquet", ""])
        response = http.post(f"{path}/events", content=bytes(body), headers={"Content-Type": media_type})
        assert response.status_code in (200, 415, 422), bytes(body)
        total += response.json().get("accepted", 0)
    assert get(http, path)["events"] == get(http, f"{path}/treatments")["events"] == total > 0


def test_callers_cannot_add_metric_series(http, name):
    def series_after(tag):
        for path in (f"/{tag}", f"/v1/streams/{tag}", f"/v1/streams/{tag}/watches/{tag}", f"/static/{tag}"):
            http.get(path)
        http.delete(create(http, tag)).raise_for_status()
        http.get("/metrics")
        return {line.rpartition(" ")[0] for line in http.get("/metrics").text.splitlines() if line[0] != "#"}

    series = series_after(name)
    assert series == series_after(f"{name}-again")
    assert all(one.startswith("streamtar_") for one in series)


@pytest.mark.skipif(not shutil.which("prometheus") and not os.environ.get("CI"), reason="needs prometheus")
def test_prometheus_scrapes_with_the_read_token(tmp_path):
    with Running(tmp_path / "data", write_token="pen", read_token="lens") as service:
        service.http.headers["Authorization"] = "Bearer pen"
        create(service.http, "scraped", events(123))
        subprocess.run(["promtool", "check", "metrics"], input=service.http.get("/metrics").content, check=True)
        job = {
            "job_name": "streamtar",
            "scrape_interval": "200ms",
            "authorization": {"credentials": "lens"},
            "static_configs": [{"targets": [service.url.removeprefix("http://")]}],
        }
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=tsdb",
            f"--web.listen-address={address}",
        ]
        with subprocess.Popen(["prometheus", *flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
            try:
                [found] = _scraped(address, "streamtar_stream_events_total")
            finally:
                prometheus.kill()
    assert (found["metric"]["stream"], found["value"][1]) == ("scraped", "123")


def _scraped(address, series):
    for _ in range(300):
        with suppress(httpx.HTTPError):
            response = httpx.get(f"http://{address}/api/v1/query?query={series}", trust_env=False)
            if found := response.raise_for_status().json()["data"]["result"]:
                return found
        time.sleep(0.2)
    return []
