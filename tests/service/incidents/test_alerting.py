"""Incidents in a real service: listed, kept, measured and delivered."""

import base64
import hashlib
import hmac
import json
import subprocess
import time

import httpx

from streamtar_service.cli import run
from streamtar_service.client import Client
from streamtar_service.store.backup import back_up
from streamtar_service.store.ledger import read_ledger
from tests.incidents.traffic import GOALS, START, failing, requests
from tests.programs import program
from tests.service.incidents.receivers import Hook, alertmanager, eventually
from tests.service.running import PATIENCE, Running

KEY = b"twenty-four bytes or more, for a test"
SECRET = "whsec_" + base64.b64encode(KEY).decode()


def send(service, first, count, start, broken=False, name="api"):
    logs = requests(count, first, start=start)
    with Client(service.url) as client:
        stream = client.create(name, {"errors": GOALS["errors"]}, time_field="at")
        stream.send(failing(logs, "shard == 's3'") if broken else logs)


def break_shard(service, start, name="api"):
    """Each batch is checked before the next is sent, so the checks always fall on the same events."""
    for first, count in [(0, 3000), (3000, 1500)]:
        send(service, first, count, start, broken=first > 0, name=name)
        wait_for_checks(service, name, first + count)
    return eventually(lambda: listed(service, name))


def wait_for_checks(service, name, events):
    eventually(lambda: read_ledger(service.data_dir / "streams" / name).detector.events == events)


def listed(service, name="api"):
    return service.http.get(f"/v1/streams/{name}/incidents").json()


def has_metric(service, line):
    return f"streamtar_{line}" in service.http.get("/metrics").text.splitlines()


def test_incidents_are_listed_measured_and_kept_through_a_kill_and_a_backup(tmp_path, capsys):
    with Running(tmp_path / "data", check_share=1) as service:
        [incident] = break_shard(service, START)
        assert list(incident) == ["id", "state", "start", "opened", "end", "text", "causes"]
        assert service.http.get("/v1/incidents").json() == {"api": [incident]}
        assert (incident["state"], incident["end"], incident["causes"][0]["text"]) == ("open", None, "shard = s3")
        with Client(service.url) as client:
            assert client.stream("api").incidents()[0].causes[0].conditions[0].attribute == "shard"
            watch = client.stream("api").watch("region = eu").id
        verdict = f'watch_verdict{{stream="api",verdict="undecided",watch="{watch}"}} 1.0'
        eventually(lambda: has_metric(service, verdict))
        assert run(["incidents", service.url, "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == (before := listed(service))
        assert run(["incidents", service.url]) == 0
        assert "s3" in capsys.readouterr().out
        assert back_up(service.data_dir, tmp_path / "copy") == {"api": None}
        service.kill()
        service.start()
        assert listed(service) == before
        assert has_metric(service, verdict)
        assert has_metric(service, 'stream_incidents{state="open",stream="api"} 1.0')
        send(service, 4500, 2000, START)
        eventually(lambda: has_metric(service, 'stream_incidents{state="resolved",stream="api"} 1.0'))
        assert [one["id"] for one in listed(service)] == [incident["id"]]
        assert service.http.get("/v1/incidents").json() == {}
        (set_aside := service.data_dir / "streams" / "api" / "incidents.damaged").write_text("shard = s3")
        assert service.http.patch("/v1/streams/api", json={"ignore": ["Shard"]}).is_success  # in any letter case
        assert not set_aside.exists()
        assert listed(service) == []
        assert not read_ledger(service.data_dir / "streams" / "api").detector.problems
        service.http.delete("/v1/streams/api")
        assert service.http.get("/v1/streams/api/incidents").status_code == 404
        send(service, 0, 10, START)
        assert listed(service) == []
        assert service.log == ""
    with Running(tmp_path / "copy", write_token="pen", read_token="lens") as restored:
        assert restored.http.get("/v1/streams/api/incidents").status_code == 401
        restored.http.headers["Authorization"] = "Bearer lens"
        assert listed(restored) == before


def test_a_webhook_hears_of_each_change_once_whatever_fails(tmp_path):
    start, settings = time.time() - 4000, {"webhook_secret": SECRET, "public_url": "https://tar.example.com/"}
    with Hook() as hook, Running(tmp_path / "data", check_share=1, webhook_url=hook.url, **settings) as service:
        hook.status = 503
        hook.answering.clear()
        [incident] = break_shard(service, start)
        eventually(hook.called.is_set)
        break_shard(service, START, "replayed")  # events are taken and checked while the receiver hangs
        hook.answering.set()
        eventually(lambda: "keep trying" in service.log)
        assert has_metric(service, 'deliveries_owed{receiver="webhook"} 1.0')
        service.kill()
        service.settings["webhook_url"] = hook.mended_url
        service.start()
        eventually(lambda: hook.taken and has_metric(service, 'deliveries_owed{receiver="webhook"} 0.0'))
        service.kill()  # the next start replays the journal
        service.start()
        send(service, 4500, 2000, start)
        eventually(lambda: len(hook.taken) > 1)
        assert "secret-path" not in service.log
    opened, resolved = hook.taken
    assert (opened["type"], resolved["type"]) == ("incident.opened", "incident.resolved")
    assert opened["incident"]["id"] == resolved["incident"]["id"] == incident["id"]
    assert opened["text"].startswith("Incident on `api` since 20")
    assert opened["text"].endswith("where `shard = s3`.\nhttps://tar.example.com/?stream=api")
    assert len({headers["webhook-id"] for headers, *_ in hook.posts}) == 2
    for headers, body, _ in hook.posts:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.{body.decode()}".encode()
        assert base64.b64decode(headers["webhook-signature"][3:]) == hmac.new(KEY, signed, hashlib.sha256).digest()


def test_a_refused_notice_holds_up_no_other(tmp_path):
    start = time.time() - 4000
    with Hook() as hook, Running(tmp_path / "data", check_share=1, webhook_url=hook.url, webhook_secret=SECRET) as one:
        hook.status = 400
        break_shard(one, start)
        eventually(lambda: has_metric(one, 'deliveries_total{receiver="webhook",result="refused"} 1.0'))
        hook.status = 200
        break_shard(one, start, "second")
        assert [notice["link"] for notice in eventually(lambda: hook.taken)] == [f"{one.url}/?stream=second"]


def test_a_real_alertmanager_fires_and_resolves(tmp_path):
    start = time.time() - 4000
    with (
        alertmanager(program("prometheus-alertmanager"), tmp_path) as url,
        Running(tmp_path / "data", check_share=1, alertmanager_url=url) as service,
    ):

        def firing():
            return httpx.get(f"{url}/api/v2/alerts", trust_env=False, timeout=PATIENCE).json()

        [incident] = break_shard(service, start)
        [alert] = eventually(firing)
        assert alert["labels"] == {"alertname": "StreamtarIncident", "stream": "api", "incident": incident["id"]}
        assert (alert["status"]["state"], alert["startsAt"]) == ("active", incident["start"])
        assert alert["annotations"]["summary"].endswith("where `shard = s3`.")
        subprocess.run(
            [program("promtool"), "check", "metrics"], input=service.http.get("/metrics").content, check=True
        )
        service.stop()
        service.start()  # Alertmanager may have forgotten it meanwhile, so it is told again
        eventually(lambda: firing()[0]["updatedAt"] > alert["updatedAt"])
        send(service, 4500, 2000, start)
        eventually(lambda: not firing())
        assert service.log == ""
