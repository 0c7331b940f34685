"""`streamtar backup` copies a running service, and a service that starts on the copy goes on from one moment."""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamtar_service.cli import run
from streamtar_service.store import backup
from tests.service.running import Running
from tests.service.samples import create, events, get, metric, post, until
from tests.storage.figures import of_service
from tests.storage.frozen import EXPECTED, assert_same, killed_data_dir, small_data_dir

SMALL = {"sample_size": 100, "timeline_mb": 1}
SNAPSHOTS = 'streamtar_stream_snapshots_total{stream="a"}'


def _back_up(data_dir, destination):
    return run(["backup", str(destination), "--data-dir", str(data_dir)])


def test_a_backup_under_writes_has_every_earlier_batch_and_the_keys_of_all_that_it_has(tmp_path):
    done, acknowledged, rows = threading.Event(), [], events(200)

    def write():
        for batch in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            acknowledged.append(post(service.http, path, rows, key=str(batch)))

    with Running(tmp_path / "data", journal_mb=1) as service, ThreadPoolExecutor(1) as pool:
        path = create(service.http, "a", **SMALL)
        writing, before = pool.submit(write), []
        try:
            for index in range(3):
                until(lambda: metric(service.http, SNAPSHOTS) > len(before))
                before.append(len(acknowledged))
                assert _back_up(service.data_dir, tmp_path / f"copy{index}") == 0
        finally:
            done.set()
        writing.result()
        whole = get(service.http, f"{path}/ranges")
        assert service.log == ""

    names = [f"copy{index}" for index in range(3)]
    (tmp_path / "restored/streams").mkdir(parents=True)
    for name in names:
        shutil.copytree(tmp_path / name / "streams/a", tmp_path / "restored/streams" / name)
    with Running(tmp_path / "restored") as restored:
        for name, batches in zip(names, before, strict=True):
            path = f"/v1/streams/{name}"
            assert get(restored.http, path)["events"] >= batches * len(rows)
            assert [post(restored.http, path, rows, str(batch)) for batch in range(len(acknowledged))] == acknowledged
            assert get(restored.http, f"{path}/ranges") == whole


@pytest.mark.parametrize(("module", "step"), [(backup, "connect"), (shutil, "copyfileobj")], ids=["before", "after"])
def test_a_snapshot_and_trim_just_before_or_after_the_journal_is_copied(tmp_path, monkeypatch, module, step):
    with Running(tmp_path / "data", journal_mb=1) as service:
        http, real = service.http, getattr(module, step)
        path, rows = create(http, "a", **SMALL), [{"latency": 1, "size": n % 3} for n in range(80_000)]

        def fill_the_journal(key):
            post(http, path, rows, key)
            until(lambda: not metric(http, 'streamtar_stream_unsaved_bytes{stream="a"}'))

        def interrupted(*arguments):
            monkeypatch.setattr(module, step, real)
            fill_the_journal("second")
            return real(*arguments)

        fill_the_journal("first")
        monkeypatch.setattr(module, step, interrupted)
        assert _back_up(service.data_dir, tmp_path / "copy") == 0
        assert metric(http, SNAPSHOTS) == 2
    with Running(tmp_path / "copy") as restored:
        assert get(restored.http, path)["events"] == (160_000 if step == "connect" else 80_000)
        assert (
            post(restored.http, path, rows, "second")["total_events"] == get(restored.http, path)["events"] == 160_000
        )


def test_a_killed_directory_of_format_1_restores(tmp_path):
    assert _back_up(killed_data_dir(tmp_path), tmp_path / "odd ?#' name") == 0
    assert (tmp_path / "odd ?#' name/streams").stat().st_mode & 0o077 == 0
    with Running(tmp_path / "odd ?#' name") as restored:
        for name in ("kept", "young"):
            assert_same(of_service(restored.http, name), EXPECTED["data"][name])


def test_it_names_a_damaged_stream_and_keeps_the_others(tmp_path, capsys):
    streams = small_data_dir(tmp_path) / "streams"
    snapshot = shutil.copytree(streams / "kept", streams / "cut") / "snapshot"
    snapshot.write_bytes(snapshot.read_bytes()[:-9])
    (streams / "empty").mkdir()
    assert _back_up(tmp_path / "data", tmp_path / "copy") == 1
    assert "holds 1 of 3 streams, and lacks cut (the bytes are damaged" in capsys.readouterr().err
    assert [stream.name for stream in (tmp_path / "copy/streams").iterdir()] == ["kept"]


def test_it_overwrites_nothing_and_needs_a_data_directory(tmp_path, capsys):
    data_dir = small_data_dir(tmp_path)
    assert _back_up(data_dir, data_dir) == _back_up(tmp_path / "mistyped", tmp_path / "copy") == 1
    full, absent = capsys.readouterr().err.splitlines()
    assert "is not empty" in full
    assert "no data directory" in absent
    assert not (tmp_path / "copy").exists()
