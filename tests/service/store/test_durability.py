"""What a 2xx promises: stops, kills and a full disk."""

import resource
import shutil
import sqlite3
import struct
import sys
from contextlib import closing

import pytest

from benchmarks import kills
from streamtar.storage import codec
from streamtar_service.config import Config
from streamtar_service.errors import StoreError
from streamtar_service.store import files
from streamtar_service.store.directory import Store
from tests.service.running import RefusedToStartError, Running
from tests.service.samples import GOALS, create, events, get, metric, post, refused, until

QUESTIONS = ["", "/treatments", "/treatments?window=5000", "/ranges", "/watches", "/drifts"]


def _answers(http, path):
    return [http.get(path + question).raise_for_status().json() for question in QUESTIONS]


def _size(directory):
    return sum(file.stat().st_size for file in directory.rglob("*") if file.is_file())


@pytest.mark.parametrize("sample_size", [32_768, 0])
def test_a_kill_and_a_stop_both_resume_with_the_same_answers(tmp_path, sample_size):
    with Running(tmp_path / "data") as service:
        http = service.http
        path = create(http, "main", events(40_000), sample_size=sample_size)
        gone = create(http, "gone", events(500, 1), sample_size=sample_size)
        summary = http.get(f"{gone}/summary").content
        http.post(f"{path}/summary", content=summary).raise_for_status()
        http.delete(gone).raise_for_status()
        dropped = http.post(f"{path}/watches", json={"text": "size < 9"}).json()["id"]
        http.post(f"{path}/watches", json={"text": "region = eu"}).raise_for_status()
        http.delete(f"{path}/watches/{dropped}").raise_for_status()

        for index, end in enumerate((service.kill, service.stop, service.kill)):
            rows = events(700, index, 40_000 + 700 * index)
            first, before = post(http, path, rows, key=f"k{index}"), _answers(http, path)
            end()
            service.start()
            assert post(http, path, rows, key=f"k{index}") == first
            assert http.post(f"{path}/summary", content=summary).json()["total_events"] == 40_500
            assert _answers(http, path) == before
        assert [stream["name"] for stream in get(http, "/v1/streams")] == ["main"]


@pytest.mark.parametrize("settings", [{}, {"rest_after": 0.001}], ids=["awake", "resting"])
def test_writers_that_retry_through_kills_count_exactly_once(tmp_path, settings):
    report = kills.run(tmp_path / "data", kills=3, **settings)
    assert report.counted == report.acknowledged
    assert report.retries > 0


def test_without_a_sample_a_snapshot_changes_no_answer_after_a_kill(tmp_path):
    with Running(tmp_path / "data", journal_mb=1) as service:
        path = create(service.http, "a", events(40_500), sample_size=0)
        until(lambda: metric(service.http, 'streamtar_stream_snapshots_total{stream="a"}') == 1)
        post(service.http, path, events(9000, 1, 40_500))
        before = _answers(service.http, path)
        service.kill()
        service.start()
        assert _answers(service.http, path) == before


def test_snapshots_bound_the_journal(tmp_path):
    with Running(tmp_path / "data", journal_mb=1) as service:
        path, rows = create(service.http, "a", sample_size=100, timeline_mb=1), events(5000)
        for batch in range(60):
            post(service.http, path, rows, key=str(batch))
        assert 1 < metric(service.http, 'streamtar_stream_snapshots_total{stream="a"}') < 20
        before = _answers(service.http, path)
        service.kill()
        with closing(sqlite3.connect(service.data_dir / "streams/a/journal.sqlite")) as journal:
            assert journal.execute("SELECT count(*) FROM records").fetchone()[0] < 40
        service.start()
        assert _answers(service.http, path) == before


def test_without_a_sample_a_stop_leaves_no_event_and_ignored_fields_never_land(tmp_path):
    odd = 123.45678901234  # among so many values, it is neither an extreme nor a range of its own
    rows = [row | {"size": row["latency"] * 1.1, "email": "someone@example.com"} for row in events(20_000)]
    rows[-5]["size"] = odd

    def on_disk(trace):
        stored = [file.read_bytes() for file in service.data_dir.rglob("*") if file.is_file()]
        for snapshot in service.data_dir.rglob("snapshot"):
            stored.append(_inflated(snapshot.read_bytes()[files.HEADER.size :]))
        with closing(sqlite3.connect(service.data_dir / "streams/a/journal.sqlite")) as journal:
            stored += [_inflated(record) for (record,) in journal.execute("SELECT content FROM records")]
        return any(trace in content for content in stored)

    with Running(tmp_path / "data") as service:
        create(service.http, "a", rows, sample_size=0, ignore=["email"])
        assert on_disk(struct.pack("<d", odd))
        assert not on_disk(b"someone@")
        service.stop()
        assert not on_disk(struct.pack("<d", odd))
        assert _size(service.data_dir) - (service.data_dir / "streams/a/snapshot").stat().st_size < 8 * 16384


def _inflated(encoded):
    return bytes(codec.unpack(encoded)[1])


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit another process")
def test_a_full_disk_is_503_and_loses_nothing(tmp_path):
    with Running(tmp_path / "data") as service:
        http = service.http
        path = create(http, "a", events(1000))
        before = _answers(http, path)

        def limit_files(size):
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        limit_files(4096)
        for response in (
            http.post(f"{path}/events", json=events(1), headers={"Idempotency-Key": "k"}),
            http.post(f"{path}/events", json=events(5000)),
            http.post(f"{path}/watches", json={"text": "region = eu"}),
            http.put("/v1/streams/b", json=GOALS),
        ):
            assert "cannot write" in refused(response, 503)
            assert "retry-after" in response.headers
        assert _answers(http, path) == before
        assert [found.name for found in (service.data_dir / "streams").iterdir()] == ["a"]

        limit_files(resource.RLIM_INFINITY)
        assert post(http, path, events(1), key="k")["total_events"] == 1001
        assert get(http, f"{path}/watches") == []
        limit_files(4096)
        service.stop()  # whose snapshot fails
        service.start()
        assert get(http, path)["events"] == 1001


def test_a_second_process_cannot_open_the_directory(service):
    with pytest.raises(StoreError, match="another process is using"):
        Store(Config(data_dir=service.data_dir))


def test_a_copy_whose_snapshot_is_ahead_of_its_journal_opens(tmp_path):
    copy = tmp_path / "copy/streams/a"
    copy.mkdir(parents=True)
    with Running(tmp_path / "data", journal_mb=1) as service:
        path, live = create(service.http, "a", events(1000)), service.data_dir / "streams/a"
        with (
            closing(sqlite3.connect(live / "journal.sqlite")) as source,
            closing(sqlite3.connect(copy / "journal.sqlite")) as target,
        ):
            source.backup(target)
        post(service.http, path, events(1000, 1, 1000))
        service.stop()  # so that the snapshot has run ahead of the journal's copy
        shutil.copy(live / "snapshot", copy)
    with Running(tmp_path / "copy") as restored:
        assert post(restored.http, path, events(1))["total_events"] == 2001
        restored.kill()
        restored.start()
        assert get(restored.http, path)["events"] == 2001


FAULTY = """
import runpy
from streamtar import TreatmentLearner

def learn_batch(self, events, *more, learn=TreatmentLearner.learn_batch):
    learn(self, events, *more)
    if "poison" in events.columns:
        raise MemoryError(events.columns["poison"].labels[0])

TreatmentLearner.learn_batch = learn_batch
runpy.run_module("streamtar_service.server", run_name="__main__")
"""


def test_a_failure_to_learn_stops_one_stream_and_loses_nothing(tmp_path):
    with Running(tmp_path / "data", [sys.executable, "-c", FAULTY]) as service:
        http = service.http
        path, other = create(http, "a", events(100)), create(http, "b")
        get(http, path)
        post(http, path, [{"latency": 1, "poison": "private"}])
        for response in (http.get(path), http.post(f"{path}/events", json=events(1)), http.get("/healthz")):
            assert "learning failed" in refused(response, 503)
        assert metric(http, 'streamtar_stream_failed{stream="a"}') == 1
        assert post(http, other, events(5))["total_events"] == 5
        service.stop()
        service.start()
        assert "streams/a: learning failed at record 2" in refused(http.get(path), 503, "damaged")
        assert get(http, other)["events"] == 5
        assert "MemoryError" in service.log
        assert "private" not in service.log
    with Running(tmp_path / "data") as service:
        assert get(service.http, path)["events"] == 101


def test_a_refusal_to_start_is_one_line(tmp_path):
    (tmp_path / "data").write_text("a file")
    with pytest.raises(RefusedToStartError, match=r"\Astreamtar: cannot open the data directory .*\n\Z"):
        Running(tmp_path / "data").start()
