"""The command as a real process, and events with a planted cause."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import numpy as np
import pandas as pd

COMMAND = [sys.executable, "-m", "streamtar_service.cli"]
PATIENCE = 240  # seconds; a first run compiles the kernels


def requests(size=3000, seed=0):
    """One a second. Those to the host `b` are slow."""
    draw = np.random.default_rng(seed)
    host = draw.choice(list("abcd"), size)
    ms = (draw.normal(100, 10, size) + 50 * (host == "b")).round(1)
    times = pd.date_range("2024-03-01", periods=size, freq="s", tz="UTC").map(pd.Timestamp.isoformat)
    return pd.DataFrame({"ts": times, "host": host, "size": draw.integers(1, 50, size), "ms": ms})


def environment(**variables):
    return {name: value for name, value in os.environ.items() if not name.startswith("STREAMTAR_")} | variables


@contextmanager
def started(*arguments, command=COMMAND, **options):
    """A process that ends with the block, or by itself if it hangs."""
    options = {"env": environment(), "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([*map(str, command), *map(str, arguments)], **options) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def fetch(url):
    return httpx.get(url, trust_env=False, timeout=PATIENCE)


def read_until(process, marker):
    text = ""
    while marker not in text:
        line = process.stdout.readline()
        assert line, f"it ended before {marker!r}:\n{text}{process.stderr.read()}"
        text += line
    return text


def stop(process, how=signal.SIGINT):
    """Its exit status, and what it wrote to standard error."""
    process.send_signal(how)
    errors = process.communicate()[1]
    return process.returncode, errors
