"""What only a real process shows: pipes, signals, terminals and ports."""

import json
import os
import pty
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from streamtar_service.demo_data import FLIGHTS
from tests.service.cli.support import environment, fetch, read_until, started, stop


@pytest.mark.parametrize("name", ["", "-", "/dev/stdin"])
def test_standard_input(table, name):
    with started("learn", *name.split(), "--minimize=ms", "--json", stdin=subprocess.PIPE) as process:
        out, err = process.communicate(table.to_csv(index=False))
    assert (json.loads(out)["events"], err, process.returncode) == (3000, "", 0)


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_moot_marks_in_a_pipe_longer_than_the_look_at_its_header(name):
    with started("learn", name, "--json", stdin=subprocess.PIPE) as process:
        out, err = process.communicate("NoteX,Ms-\n" + f"{'a' * 200},5\n" * 100_000)
    assert (json.loads(out)["events"], err) == (100_000, "")


def test_a_closed_pipe_is_quiet(table):
    unread, pipe = os.pipe()
    os.close(unread)
    with started("learn", "requests.csv", "--minimize=ms", stdout=pipe) as process:
        os.close(pipe)
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_ctrl_c_is_quiet(table):
    os.mkfifo("pipe")
    with started("learn", "pipe", "--minimize=ms") as process, Path("pipe").open("w"):  # opens once it is read
        assert stop(process) == (130, "")


def test_output_that_is_not_utf8(table):
    with started("learn", "requests.csv", "--minimize=ms", env=environment(PYTHONIOENCODING="ascii")) as process:
        out, err = process.communicate()
    assert "host != b" in out or "host in (a, c, d)" in out
    assert err == ""


def test_a_terminal_gets_a_progress_bar_and_a_table_that_fits(table):
    table.rename(columns={"host": "the name of the machine that served the request"}).to_csv("long.csv", index=False)
    screen, terminal = pty.openpty()
    shown, variables = b"", environment(COLUMNS="72", TERM="xterm")
    with started("learn", "long.csv", "--minimize=ms", stdout=terminal, stderr=terminal, env=variables):
        os.close(terminal)
        with open(screen, "rb", 0) as output, suppress(OSError):  # noqa: PTH123 (Linux ends a terminal with an error)
            while more := output.read(4096):
                shown += more
    bar, answer = shown.decode().split("Conditions associated")
    assert "Learning" in bar
    assert "request" in answer
    assert max(map(len, answer.splitlines())) <= 72


def test_serve_takes_flags_over_variables():
    variables = environment(STREAMTAR_DATA_DIR="unused", STREAMTAR_WRITE_TOKEN="secret")
    with started("serve", "--port=0", "--data-dir=kept", env=variables) as process:
        url = read_until(process, "Serving at").split()[2]
        assert fetch(f"{url}/v1/streams").status_code == 401
        assert stop(process) == (0, "")
    assert [path.name for path in Path().iterdir()] == ["kept"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGHUP])
def test_the_demo_serves_beside_a_taken_port_and_leaves_nothing(tmp_path, how):
    variables = environment(TMPDIR=str(tmp_path), STREAMTAR_WRITE_TOKEN="another-service", STREAMTAR_DATA_DIR="its")
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        started("demo", "--port", taken.getsockname()[1], env=variables) as process,
    ):
        out = read_until(process, "Still serving")
        assert re.search(r"higher arr_delay, in 50,000 events.*hour >= 1.*lower arr_delay.*hour < ", out, re.DOTALL)
        answer = fetch(re.search(r"curl '(.*)'", out)[1]).json()
        assert (answer["status"], answer["given"]) == ("ok", "origin = JFK")
        assert list(tmp_path.iterdir())
        assert stop(process, how) == (0, "")
    assert not list(tmp_path.iterdir())


def test_the_demo_stopped_midway_is_quiet_and_leaves_nothing(tmp_path):
    with started("demo", "--port=0", env=environment(TMPDIR=str(tmp_path))) as process:
        read_until(process, "Streaming")
        assert stop(process) == (0, "")
    assert not list(tmp_path.iterdir())


def test_the_demos_flights_are_in_order_and_on_new_yorks_clock():
    flights = pd.read_csv(FLIGHTS)
    instants = pd.to_datetime(flights.departure, utc=True)
    assert instants.is_monotonic_increasing
    assert (instants.dt.tz_convert("America/New_York").dt.strftime("%FT%H:%M") == flights.departure.str[:16]).all()
    assert flights.departure.str[11:13].min() == "05"
