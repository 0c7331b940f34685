"""The frozen fixtures of format 1, and how to compare figures with those that were recorded beside them."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

V1 = Path(__file__).parent / "fixtures/v1"
EXPECTED = json.loads((V1 / "expected.json").read_text())


def stored(name):
    with zipfile.ZipFile(V1 / "stored.zip") as archive:
        return archive.read(name)


def killed_data_dir(parent):
    """Unpack the data directory that `kill -9` left."""
    with zipfile.ZipFile(V1 / "stored.zip") as archive:
        archive.extractall(parent, [name for name in archive.namelist() if name.startswith("data/")])
    return parent / "data"


def small_data_dir(parent):
    """Unpack a cleanly closed data directory. Its one stream, `kept`, has 500 events."""
    with zipfile.ZipFile(V1 / "small-store.zip") as archive:
        archive.extractall(parent / "data")
    return parent / "data"


def journal_records(parent):
    """The settings and the records in the killed service's journals, as pairs of a tag and bytes."""
    found = []
    for path in sorted(killed_data_dir(parent).glob("streams/*/journal.sqlite")):
        with closing(sqlite3.connect(path)) as journal:
            found += journal.execute(
                "SELECT 'Settings', settings FROM stream UNION ALL SELECT kind, content FROM records"
            )
    return found


def assert_same(found, expected, path="figures"):
    """Equal, but for rounding. Only the settings and the derived fields may have gained names since."""
    if isinstance(expected, dict):
        assert found.keys() >= expected.keys(), path
        gained = found.keys() - expected.keys()
        assert ".settings" in path or all(name.rpartition(".")[0] in expected for name in gained), (path, gained)
        for name, value in expected.items():
            assert_same(found[name], value, f"{path}.{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for at, value in enumerate(expected):
            assert_same(found[at], value, f"{path}[{at}]")
    else:
        assert found == (pytest.approx(expected, rel=1e-9) if isinstance(expected, float) else expected), path
