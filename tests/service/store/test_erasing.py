"""PATCH leaves nothing of an ignored field in any file, wherever a crash falls."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pyarrow as pa
import pytest

from streamtar import Settings, TreatmentLearner
from streamtar.core.settings import SettingsChange
from streamtar.reading import read_frame
from streamtar.storage import codec
from streamtar_service.cli import run
from streamtar_service.client import Client
from streamtar_service.config import Config
from streamtar_service.errors import StoreError
from streamtar_service.store.files import write_snapshot
from streamtar_service.store.intake import Intake
from streamtar_service.store.journal import JOURNAL, Journal
from streamtar_service.store.posts import Parsed, Post
from streamtar_service.store.retries import Key
from streamtar_service.store.writer import Writer
from tests.engine.test_reconfiguring import GOALS, IGNORE, events
from tests.service.running import Running

SETTINGS = Settings.of(goals=GOALS)


def leaks(directory):
    """The files that hold the word, as it is or in any record that starts anywhere in them."""
    found = set()
    for path in filter(lambda path: path.is_file(), directory.rglob("*")):
        contents = [data := path.read_bytes()]
        for match in re.finditer(codec.MAGIC, data):
            frame = pa.BufferReader(data[match.start() + codec.HEADER.size :])
            with suppress(OSError), pa.CompressedInputStream(frame, "lz4") as inflated:
                while chunk := inflated.read(4096):
                    contents.append(chunk)
        if b"secret" in b"".join(contents):
            found.add(path.name)
    return found


def post(rows):
    [reading] = read_frame(rows, SETTINGS, arrival=0.0)
    return Post(Parsed(reading, SETTINGS), Key("", b""))


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as executor:
        yield executor


def started(directory, pool):
    """A stream with the secret in its snapshot and its journal."""
    directory.mkdir(parents=True)
    Journal.create(directory, SETTINGS)
    writer = Writer(directory, pool)
    Intake(writer, Config()).commit([post(events(1500))])
    writer.erase()
    Intake(writer, Config()).commit([post(events(200))])
    return writer


def test_patch_erases_the_files_and_survives_a_kill(tmp_path, capsys):
    with Running(tmp_path / "data") as service:
        with Client(service.url) as client:
            stream = client.create("shop", GOALS)
            stream.send(events(2000))
            stream.watch("User.email = secret1")
        service.stop()
        service.start()
        path, http = "/v1/streams/shop", service.http
        other = TreatmentLearner(GOALS)
        other.learn_many(events(100, seed=2))
        http.post(f"{path}/summary", content=other.to_bytes(history=False)).raise_for_status()
        http.post(f"{path}/events", json=events(100, seed=1)).raise_for_status()
        assert "secret" in http.get(f"{path}/ranges").text
        assert leaks(service.data_dir) >= {"snapshot", f"{JOURNAL}-wal"}
        for bad in ({"ignore": ["ms"]}, {"goals": {"x": "min"}}, {"types": []}):
            assert http.patch(path, json=bad).status_code == 422

        assert http.patch(path, json={"ignore": IGNORE}).json()["settings"]["ignore"] == sorted(IGNORE)

        assert not leaks(service.data_dir)
        http.post(f"{path}/events", json=events(100, seed=3)).raise_for_status()
        assert run(["reconfigure", service.url, "--types", "zone=category"]) == 0
        assert capsys.readouterr().out == "ignore: items.card, user\ntypes: zone=category\n"
        asked = [f"{path}{call}" for call in ("", "/ranges", "/treatments", "/watches", "/examples")]
        before = [http.get(url).raise_for_status().text for url in asked]
        assert "secret" not in "".join(before)
        service.kill()
        service.start()
        assert [http.get(url).text for url in asked] == before
        assert not leaks(service.data_dir)
        with Client(service.url) as client:
            assert client.stream("shop").reconfigure(ignore=[]).types == {"zone": "category"}
        assert service.log == ""


def test_the_next_start_finishes_what_a_crash_cut_short(tmp_path, pool):
    streams, steps = tmp_path / "data" / "streams", ["journalled", "saved", "trimmed"]
    for step in steps:
        writer = started(streams / step, pool)
        writer.reconfigure(SettingsChange(ignore=IGNORE))
        position, covered, state = writer.capture()
        if step != "journalled":
            write_snapshot(streams / step, position, state.result())
        if step == "trimmed":
            writer.journal.scrub = lambda: False
            with pytest.raises(StoreError):
                writer.trim(position, covered)
        assert leaks(streams / step)
        # A crash leaves the log, which closing would fold into the journal.
        files = {path: path.read_bytes() for path in (streams / step).iterdir()}
        writer.journal.close()
        for path, data in files.items():
            path.write_bytes(data)
    with Running(tmp_path / "data") as service:
        assert not leaks(streams)
        listed = service.http.get("/v1/streams").json()
        assert [(one["events"], one["settings"]["ignore"]) for one in listed] == [(1700, sorted(IGNORE))] * len(steps)


def test_events_that_were_read_before_the_change_lose_the_field_too(tmp_path, pool):
    writer, waiting = started(tmp_path / "shop", pool), post(events(50))
    writer.reconfigure(SettingsChange(ignore=IGNORE))
    writer.erase()
    assert Intake(writer, Config()).commit([waiting])[0].total_events == 1750
    assert not leaks(tmp_path)
    writer.journal.close()


def test_a_reader_of_the_journal_delays_the_erasure(tmp_path, pool):
    writer = started(tmp_path / "shop", pool)
    writer.reconfigure(SettingsChange(ignore=IGNORE))
    writer.journal._database.execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(tmp_path / "shop" / JOURNAL)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM records").fetchall()
        with pytest.raises(StoreError, match="not yet erased"):
            writer.erase()
    writer.erase()
    assert not leaks(tmp_path)
    writer.journal.close()


def test_a_saved_summary_is_changed_in_its_file(tmp_path):
    learner, path = TreatmentLearner(GOALS, types={"zone": "category"}), tmp_path / "shop.streamtar"
    learner.learn_many(events(100))
    path.write_bytes(learner.to_bytes())
    assert leaks(tmp_path)
    assert run(["reconfigure", str(path), "--ignore", "user", "--ignore", "items.card", "--types", ""]) == 0
    assert not leaks(tmp_path)
    assert TreatmentLearner.from_bytes(path.read_bytes()).settings == Settings.of(goals=GOALS, ignore=IGNORE)
