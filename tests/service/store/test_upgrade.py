"""A data directory of format 1 is upgraded by its first change, and a crash on the way loses nothing."""

import asyncio
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from streamtar import TreatmentLearner
from streamtar.storage import codec
from streamtar.storage.migrations import VERSION
from streamtar_service.config import Config
from streamtar_service.errors import StoreError
from streamtar_service.store import files
from streamtar_service.store.journal import Journal
from streamtar_service.store.records import AddWatch
from streamtar_service.store.residents import Residents
from streamtar_service.store.stream import OpenStream
from streamtar_service.store.writer import Writer
from tests.service.running import Running
from tests.storage.figures import of_service
from tests.storage.frozen import EXPECTED, assert_same, killed_data_dir, stored

CHANGE = AddWatch("build = v5", "best")


def _versions(directory):
    """The format version that a journal claims, and the newest of the bytes that it holds."""
    with closing(sqlite3.connect(directory / "journal.sqlite")) as journal:
        [(claimed,)] = journal.execute("PRAGMA user_version")
        blobs = journal.execute("SELECT settings FROM stream UNION ALL SELECT content FROM records").fetchall()
    return claimed, max(codec.unpack(blob)[0] for (blob,) in blobs)


def _recovered(directory):
    """The whole state and the keys that a start finds."""
    with ThreadPoolExecutor(1) as learning, closing((writer := Writer(directory, learning)).journal):
        state = writer.follower.run(TreatmentLearner.to_bytes).result()
        return state, [writer.journal.receipt(key) for key in ("first", "second")]


@pytest.mark.parametrize("name", ["kept", "unsampled"])
def test_a_crash_at_any_step_loses_nothing(tmp_path, monkeypatch, name):
    """A copy of the files before each SQL statement and each sync is what a kill at that moment would leave."""
    directory, crashes, acknowledged = killed_data_dir(tmp_path) / "streams" / name, [], False
    before = _recovered(shutil.copytree(directory, tmp_path / "before"))

    def crash(*_):
        crashes.append((shutil.copytree(directory, tmp_path / f"crash{len(crashes)}"), acknowledged))

    def connect(*arguments, real=sqlite3.connect, **options):
        database = real(*arguments, **options)
        database.set_trace_callback(crash)
        return database

    async def upgrade():
        nonlocal acknowledged
        stream = OpenStream(directory, Config(), Residents(Config()))
        await stream.watch(CHANGE)
        acknowledged = True
        await stream.close(save=True)

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect)
        patch.setattr(os, "fsync", crash)
        asyncio.run(upgrade())
    after = _recovered(directory)
    assert after != before
    assert codec.unpack((directory / "snapshot").read_bytes()[files.HEADER.size :])[0] == VERSION

    versions = set()
    for copy, was_acknowledged in crashes:
        assert _recovered(copy) in ([after] if was_acknowledged else [before, after])
        versions.add(_versions(copy))
    assert versions == {(1, 1), (VERSION, VERSION)}  # so the release either reads a journal whole, or refuses it
    assert any((copy / files.DRAFT).exists() for copy, _ in crashes)


def test_opening_upgrades_nothing_and_neither_does_a_failed_change(tmp_path):
    directory = killed_data_dir(tmp_path) / "streams/young"
    with closing(Journal(directory)) as journal:
        with pytest.raises(StoreError, match="cannot write"):
            journal.append(0, [CHANGE], [])  # that position is taken
        assert _versions(directory) == (1, 1)
        journal.append(1, [CHANGE], [])
        assert _versions(directory) == (VERSION, VERSION)


def test_offsets_arrive_with_the_upgrade(tmp_path):
    directory = killed_data_dir(tmp_path) / "streams/young"
    with closing(Journal(directory)) as journal:
        assert journal.offsets == {}
        journal.append(1, [CHANGE], [], {"topic/0": 7})
    assert Journal(directory).offsets == {"topic/0": 7}


def test_a_key_that_format_1_kept_in_quotes_is_found_bare(tmp_path):
    directory = killed_data_dir(tmp_path) / "streams/young"
    with closing(sqlite3.connect(directory / "journal.sqlite")) as old, old:
        old.execute("INSERT INTO receipts VALUES (?, x'00', 5, 1e18)", ['"quoted"'])
    with closing(Journal(directory)) as journal:
        assert journal.receipt("quoted").total_events == 5


def test_old_and_new_records_replay_together_and_then_become_a_snapshot(tmp_path):
    with Running(killed_data_dir(tmp_path)) as service:
        http = service.http
        watch = http.post("/v1/streams/kept/watches", json={"text": CHANGE.text}).raise_for_status().json()
        http.delete(f"/v1/streams/kept/watches/{watch['id']}").raise_for_status()
        http.put("/v1/streams/new", json=EXPECTED["export"]["settings"]).raise_for_status()
        http.post("/v1/streams/new/summary", content=stored("export")).raise_for_status()  # format 1 inside format 2
        for end in (service.kill, service.stop):
            end()
            service.start()
            figures = {name: of_service(http, name) for name in ("kept", "young", "new")}
            assert_same(figures["kept"], EXPECTED["data"]["kept"])
            assert_same(figures["young"], EXPECTED["data"]["young"])
            assert_same(figures["new"]["ranges"], EXPECTED["export"]["ranges"])
    assert {_versions(stream) for stream in (service.data_dir / "streams").iterdir()} == {(VERSION, VERSION)}
