"""A stored data directory, with a snapshot and journalled events, merge and watches, that each later version must open.

When the format's version changes, write it anew: `pytest tests/service/store_fixture.py`.
"""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

from tests.service.running import Running
from tests.service.samples import create, events, post

ARCHIVE = Path(__file__).with_name("store_fixture.zip")
NAME = "kept"
SAVED, MERGED, JOURNALLED = events(300), events(100, 1, 300), events(100, 2, 400)
ALL = SAVED + MERGED + JOURNALLED


def unpack(data_dir):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(data_dir)
    return data_dir


def test_write_the_fixture(tmp_path):  # collected only when this file is named
    data_dir = tmp_path / "data"
    with Running(data_dir) as service:
        http = service.http
        path, other = create(http, NAME), create(http, "other", MERGED)
        post(http, path, SAVED, key="saved")
        dropped = http.post(f"{path}/watches", json={"text": "size < 9"}).json()["id"]
        service.stop()
        service.start()
        http.post(f"{path}/summary", content=http.get(f"{other}/summary").content).raise_for_status()
        http.post(f"{path}/watches", json={"text": "region = eu", "toward": "worst"}).raise_for_status()
        http.delete(f"{path}/watches/{dropped}").raise_for_status()
        post(http, path, JOURNALLED)
    directory = data_dir / "streams" / NAME
    with closing(sqlite3.connect(directory / "journal.sqlite")) as journal, journal:
        journal.execute("UPDATE receipts SET expires = 1e18")  # closing also folds SQLite's log into the file
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in directory.iterdir():
            archive.write(file, file.relative_to(data_dir))
    assert {Path(name).name for name in archive.namelist()} == {"journal.sqlite", "snapshot", "acknowledged"}
