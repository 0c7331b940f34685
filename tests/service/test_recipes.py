"""The recipes for Prometheus and syslog-ng, taken from their page and run by those programs."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.programs import program
from tests.service.running import Running
from tests.service.samples import events, ndjson, until

RECIPES = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
REFUSALS = 'streamtar_requests_total{{job="streamtar", route="{}", status="{}"}}'


def recipe(heading):
    return re.search(rf"^## {heading}\n.*?```\w+\n(.*?)```", RECIPES, re.DOTALL | re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("alert", "series", "values", "firing"),  # a value for each minute, and `_` for none
    [
        ("StreamtarRefusesBatches", REFUSALS.format("post_events", 401), "_x15 5x30", {14: 0, 16: 1, 30: 0}),
        ("StreamtarRefusesBatches", REFUSALS.format("post_traces", 400), "5x20 6x30", {19: 0, 22: 1, 35: 0}),
        ("StreamtarRefusesBatches", REFUSALS.format("post_events", 200), "_x15 5+5x30", {16: 0, 30: 0}),
        ("StreamtarDown", 'up{job="streamtar"}', "1x9 0x9 1x9", {9: 0, 10: 0, 13: 1, 21: 0}),
        ("StreamtarDown", 'up{job="streamtar"}', "1x9 stale", {9: 0, 13: 1}),
        ("StreamtarStreamFailed", 'streamtar_stream_failed{stream="checkout"}', "0x9 1x9", {9: 0, 11: 1}),
        ("StreamtarStreamDamaged", 'streamtar_stream_damaged{stream="checkout"}', "_x10 1x9", {9: 0, 11: 1}),
        ("StreamtarStreamSilent", 'streamtar_stream_events_total{stream="checkout"}', "0+9x9 81x20", {12: 0, 25: 1}),
    ],
)
def test_the_prometheus_rules_fire_when_they_should(tmp_path, alert, series, values, firing):
    (tmp_path / "rules.yml").write_text(recipe("Prometheus"))
    count = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
    checks = [{"expr": count, "eval_time": f"{at}m", "exp_samples": [{"value": n}]} for at, n in firing.items()]
    case = {"interval": "1m", "input_series": [{"series": series, "values": values}], "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [case]}))
    done = subprocess.run([program("promtool"), "test", "rules", "test.yml"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def syslog_ng(directory, token):
    files = [f"--{flag}={directory / flag}" for flag in ("cfgfile", "persist-file", "pidfile", "control")]
    command = [program("syslog-ng"), "--foreground", "--no-caps", *files]
    with subprocess.Popen(command, env={"STREAMTAR_WRITE_TOKEN": token}) as process:
        try:
            yield
        finally:
            process.terminate()


def test_syslog_ng_loses_no_line_to_a_wrong_token_an_outage_or_its_own_restart(tmp_path):
    (tmp_path / "logs").mkdir()
    log = tmp_path / "logs/app.json"

    def write(lines):
        with log.open("ab") as file:
            file.write(lines)

    with Running(tmp_path / "data", write_token="w") as service:
        service.http.headers["Authorization"] = "Bearer w"
        service.settings["port"] = service.url.rpartition(":")[2]
        config = recipe("syslog-ng").replace("http://localhost:8000", service.url)
        (tmp_path / "cfgfile").write_text("@version: current\n" + config.replace("/var/log/checkout", str(log.parent)))

        def stream():
            return service.http.get("/v1/streams/checkout").json()

        write(ndjson([*events(1500), {"latency": 1, "region": 'naïve "☃"', "trace": "x" * 100_000}]) + b"not JSON\n")
        with syslog_ng(tmp_path, "wrong"):
            until(lambda: 'status="401"' in service.http.get("/metrics").text)
        with syslog_ng(tmp_path, "w"):
            until(lambda: stream().get("events", 0) >= 1501)
            service.kill()
            write(ndjson(events(1500, start=1500)))
            service.start()
            until(lambda: stream()["events"] >= 3001)
        write(ndjson(events(10, start=3000)))
        with syslog_ng(tmp_path, "w"):
            until(lambda: stream()["events"] >= 3011)
        assert (stream()["events"], sum(stream()["problems"].values())) == (3011, 1)
