import gzip
import json
import socket
import subprocess
import time
from pathlib import Path

from streamtar.reading import files
from tests.service.cli.support import read_until, started, stop
from tests.service.running import Running

GOAL = "--minimize ms --time-field ts"


def test_send_then_ask_equals_learn(cli, table, service):
    url = f"{service.url}/v1/streams/sent"
    assert cli("send requests.csv --batch-size 700", GOAL, "--to", url).out == "Sent 3,000 events to the stream sent\n"
    for flags in ("--json", "--format csv --toward worst", "--window 10m"):
        assert cli("top", url, flags).out == cli("learn requests.csv", GOAL, flags).out
    for command in ("ranges", "describe", "drifts", "contrast --window 10m"):
        assert cli(command, service.url, "--stream sent").out == cli(command, "requests.csv", GOAL).out


def test_a_stream_keeps_its_settings(cli, table, service):
    url = f"{service.url}/v1/streams/kept"
    service.http.put(url, json={"goals": {"size": {"best": 7}}, "ignore": ["ts"]})
    cli("send requests.csv --to", url)
    cli("send requests.csv --best size=7 --to", f"{url}/events")
    cli("learn requests.csv --best size=7 --into", url)
    assert "its goals" in cli("send requests.csv --minimize ms --to", url, status=1).err
    assert service.http.get(url).json()["events"] == 9000


def test_a_refused_command_creates_no_stream(cli, table, service):
    url = f"{service.url}/v1/streams/never"
    assert "did you mean 'ms'" in cli("send requests.csv --minimize msec --to", url, status=1).err
    cli("learn requests.csv --minimize ms --exclude hots --into", url, status=1)
    cli("send requests.csv --minimize ms --batch-size 0 --to", url, status=2)
    assert "no stream 'never'" in cli("top", url, status=1).err


def test_a_failure_midway_says_how_far_it_got(cli, table, service):
    Path("other.csv").write_text("a,b\n1,2\n")
    err = cli("send requests.csv other.csv --minimize ms --stream midway --to", service.url, status=1).err
    assert "other.csv: " in err
    assert "accepted the first 3,000 events" in err


def test_a_saved_summary_counts_once(cli, table, service):
    cli("learn requests.csv --minimize ms --save Shard.One.streamtar")
    for _ in range(2):
        cli("send Shard.One.streamtar --to", service.url)
    assert service.http.get("/v1/streams/shard").json()["events"] == 3000


def test_the_token_and_the_url_come_from_variables(cli, table, tmp_path, monkeypatch):
    with Running(tmp_path / "data", write_token="secret") as guarded:
        monkeypatch.setenv("STREAMTAR_URL", guarded.url)
        assert "STREAMTAR_TOKEN" in cli("top", status=1).err
        monkeypatch.setenv("STREAMTAR_TOKEN", "secret")
        assert "no stream yet" in cli("top", status=2).err
        cli("send requests.csv --minimize ms --to", guarded.url)
        assert cli("top --json").json()["events"] == 3000
        cli("send requests.csv --minimize ms --stream second --to", guarded.url)
        assert "requests, second" in cli("top", status=2).err


def test_an_absent_service_is_named(cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"no answer from {url}" in cli("top --retry-for 0", url, status=1).err


def test_top_follows_a_stream(cli, table, service):
    url = f"{service.url}/v1/streams/followed"
    cli("send requests.csv --minimize ms --to", url)
    with started("top", url, "--every=0.05", "--json") as process:
        assert json.loads(read_until(process, "\n"))["events"] == 3000
        cli("send requests.csv --to", url)
        assert json.loads(read_until(process, "\n"))["events"] == 6000
        assert stop(process) == (130, "")


def test_send_passes_on_what_an_open_pipe_has_given(service):
    url = f"{service.url}/v1/streams/tailed"
    with started("send", "--minimize=ms", "--to", url, stdin=subprocess.PIPE) as process:
        print('{"ms": 1}\n{"ms": "slow"}\n{"ms": 2}', file=process.stdin, flush=True)
        assert process.stderr.readline().startswith("Skipping row 2: goal 'ms' is not a number")
        while service.http.get(url).json().get("events") != 2:
            assert process.poll() is None
            time.sleep(0.05)
        assert process.communicate('{"ms": 3}\n')[0] == "Sent 3 events to the stream tailed\n"


def test_a_file_that_breaks_off_gives_no_answer_and_says_what_was_sent(cli, table, service, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 10_000)
    Path("cut.csv.gz").write_bytes(gzip.compress(Path("requests.csv").read_bytes())[:-2000])
    assert "cannot be read" in cli("learn cut.csv.gz --minimize ms --save cut.streamtar", status=1).err
    assert not Path("cut.streamtar").exists()
    err = cli("send cut.csv.gz --minimize ms --to", service.url, status=1).err
    assert f"accepted the first {service.http.get('/v1/streams/cut').json()['events']:,} events" in err
