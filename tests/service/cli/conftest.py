import json
import os
from types import SimpleNamespace

import pytest

from streamtar_service.cli import run
from tests.service.cli.support import requests
from tests.service.running import Running


@pytest.fixture(autouse=True)
def _in_a_clean_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("STREAMTAR_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def table():
    """The events of requests.csv, in the current directory."""
    events = requests()
    events.to_csv("requests.csv", index=False)
    return events


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. A text is split at spaces; a list holds whole arguments."""

    def call(*parts, status=0):
        words = [str(word) for part in parts for word in (part.split() if isinstance(part, str) else part)]
        found = run(words)
        out, err = capsys.readouterr()
        assert found == status, err
        if status:
            assert (out, err.count("\n"), err[:11]) == ("", 1, "streamtar: ")
            assert "unexpected" not in err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return call


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with Running(tmp_path_factory.mktemp("service") / "data") as running:
        yield running
