"""A damaged stream is set apart, left alone and reported, and the others are served."""

import re
import shutil
import sqlite3
from contextlib import closing

from tests.service.running import Running
from tests.service.samples import GOALS, create, events, get, metric, post, refused, until
from tests.storage.frozen import small_data_dir


def _sql(statement):
    def damage(directory):
        with closing(sqlite3.connect(directory / "journal.sqlite")) as journal, journal:
            journal.execute(statement)

    return damage


def _rewrite(file, change):
    return lambda directory: (directory / file).write_bytes(change((directory / file).read_bytes()))


def _empty(directory):
    shutil.rmtree(directory)
    directory.mkdir()


def _replace_with_a_file(directory):
    shutil.rmtree(directory)
    directory.write_text("notes")


DAMAGES = [
    (_sql("PRAGMA user_version = 99"), r"journal\.sqlite: it has format version 99"),
    (_sql("PRAGMA application_id = 1"), "not written by streamtar"),
    (_sql("UPDATE records SET content = substr(content, 1, length(content) - 1)"), "checksum"),
    (
        _sql("DELETE FROM records WHERE position = (SELECT min(position) FROM records)"),
        "damaged at record",
    ),
    (_rewrite("journal.sqlite", lambda _: b""), "the file is empty"),
    (_rewrite("journal.sqlite", lambda _: b"text" * 999), "not a database"),
    (_rewrite("journal.sqlite", lambda whole: whole[:40_000]), "malformed"),
    (_rewrite("snapshot", lambda whole: whole[:-9]), "snapshot: the bytes are damaged"),
    (_rewrite("snapshot", lambda whole: b"\xff" + whole[1:]), "snapshot: its header is damaged"),
    (lambda directory: (directory / "snapshot").unlink(), "snapshot beside it is missing"),
    (lambda directory: (directory / "journal.sqlite").unlink(), r"journal\.sqlite: .*No such file"),
    (_empty, "No such file"),
    (_replace_with_a_file, "Not a directory"),
]


def _files(streams):
    """All but SQLite's index of its log, which any reader rebuilds."""
    return {
        file: file.read_bytes()
        for file in streams.rglob("*")
        if file.is_file() and "bad" in str(file.relative_to(streams)) and not file.name.endswith("-shm")
    }


def test_every_kind_of_damage_is_reported_and_spares_the_other_streams(tmp_path):
    streams = small_data_dir(tmp_path) / "streams"
    for index, (damage, _) in enumerate(DAMAGES):
        damage(shutil.copytree(streams / "kept", streams / f"bad{index}"))
    before = _files(streams)
    with Running(tmp_path / "data") as service:
        http = service.http
        assert get(http, "/v1/streams/kept")["events"] == 500
        assert [stream["name"] for stream in get(http, "/v1/streams")] == ["kept"]
        assert get(http, "/healthz") == {"status": "degraded"}
        assert metric(http, "streamtar_damaged_streams") == len(DAMAGES)
        causes = {stream["name"]: stream["cause"] for stream in get(http, "/v1/damaged")}
        for index, (_, message) in enumerate(DAMAGES):
            name, path = f"bad{index}", f"/v1/streams/bad{index}"
            assert re.search(message, causes[name])
            assert f"stream {name} is DAMAGED" in service.log
            assert metric(http, f'streamtar_stream_damaged{{stream="{name}"}}') == 1
            for response in (
                http.get(path),
                http.put(path, json=GOALS),
                http.post(f"{path}/events", json=events(1)),
                http.post(f"{path}/events?minimize=latency", json=events(1)),
            ):
                assert refused(response, 503, "damaged") == causes[name]
        service.stop()
        assert _files(streams) == before

        service.start()
        for name in causes:
            http.delete(f"/v1/streams/{name}").raise_for_status()
            create(http, name)
        assert get(http, "/healthz") == {"status": "ok"}


def test_damage_after_a_kill_is_found_and_the_log_is_kept(tmp_path):
    with Running(tmp_path / "odd ?#%41 name") as service:
        path, streams = create(service.http, "a"), service.data_dir / "streams"
        for seed in range(4):
            post(service.http, path, events(100, seed))
        service.kill()
        whole = (streams / "a/journal.sqlite-wal").read_bytes()
        logs = [whole[:-9], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], b"\0" + whole[1:], b""]
        for index, log in enumerate(logs):
            (shutil.copytree(streams / "a", streams / f"bad{index}") / "journal.sqlite-wal").write_bytes(log)
        (shutil.copytree(streams / "a", streams / "bad4") / "journal.sqlite-wal").unlink()
        (shutil.copytree(streams / "a", streams / "bad5") / "snapshot").write_text("text")
        (shutil.copytree(streams / "bad0", streams / "accepted") / "acknowledged").unlink()  # which accepts the loss
        before = _files(streams)

        service.start()
        *of_logs, of_snapshot = (stream["cause"] for stream in get(service.http, "/v1/damaged"))
        assert len(of_logs) == 5
        for cause in of_logs:
            assert re.search(r"holds [03] of 4 acknowledged records, so journal\.sqlite-wal is", cause)
        assert "header is damaged" in of_snapshot
        assert get(service.http, "/v1/streams/accepted")["events"] == 300
        service.stop()
        assert _files(streams) == before


def test_damage_to_a_resting_stream_is_found_when_it_wakes(tmp_path):
    with Running(small_data_dir(tmp_path), rest_after=0.05) as service:
        http, snapshot = service.http, service.data_dir / "streams/kept/snapshot"
        until(lambda: not metric(http, 'streamtar_stream_awake{stream="kept"}'))
        snapshot.write_bytes(cut := snapshot.read_bytes()[:-9])
        refused(http.get("/v1/streams/kept"), 503, "damaged")
        refused(http.post("/v1/streams/kept/events", json=events(1)), 503, "damaged")
        assert [stream["name"] for stream in get(http, "/v1/damaged")] == ["kept"]
        assert get(http, "/v1/streams") == []
        service.stop()
        assert snapshot.read_bytes() == cut
