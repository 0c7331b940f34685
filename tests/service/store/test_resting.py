"""Streams share threads, files and one memory budget, and rest on disk without any answer changing."""

import asyncio
import os
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from streamtar_service.config import MB, Config
from streamtar_service.store import memory
from streamtar_service.store.residents import MAX_OPEN_JOURNALS
from streamtar_service.store.workers import SerialQueue
from tests.service.running import Running
from tests.service.samples import NDJSON, create, events, get, ndjson, post, until

QUESTIONS = ["", "/treatments", "/ranges", "/watches", "/drifts"]

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def _status(service, name):
    return int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[1])


def _files(service):
    return len(os.listdir(f"/proc/{service.process.pid}/fd"))  # noqa: PTH208


def _total(http, figure):
    return sum(map(float, re.findall(rf"^streamtar_stream_{figure}{{.*}} (.*)", http.get("/metrics").text, re.M)))


@pytest.mark.parametrize("sample_size", [2000, 0])
def test_resting_changes_no_answer(tmp_path, service, name, sample_size):
    with Running(tmp_path / "data", rest_after=0.01) as resting:
        for http in (service.http, resting.http):
            path = create(http, name, sample_size=sample_size)
        for step in range(4):
            answers = []
            until(lambda: not _total(resting.http, "awake"))
            for http in (service.http, resting.http):
                post(http, path, events(3000, step, 3000 * step))
                http.post(f"{path}/watches", json={"text": f"size < {100 + step}"}).raise_for_status()
                answers.append([get(http, path + question) for question in QUESTIONS])
                answers.append(get(http, f"{path}/treatments", window=5000))
            assert answers[:2] == answers[2:]
        assert _total(resting.http, "wakes_total") >= 4
        assert resting.log == ""


def test_only_a_new_question_wakes_a_stream_and_it_wakes_no_other(tmp_path):
    with Running(tmp_path / "data", rest_after=0.05) as service:
        http = service.http
        asked, fed = create(http, "asked", events(500)), create(http, "fed", events(500))
        answer = get(http, f"{asked}/treatments")
        until(lambda: not _total(http, "awake"))
        wakes = _total(http, "wakes_total")
        assert post(http, fed, events(500, 1), key="k") == post(http, fed, events(500, 1), key="k")
        assert [stream["events"] for stream in get(http, "/v1/streams")] == [500, 1000]
        assert get(http, f"{asked}/treatments") == answer
        assert get(http, "/healthz") == {"status": "ok"}
        assert _total(http, "wakes_total") == wakes
        assert get(http, fed)["events"] == 1000
        assert _total(http, "wakes_total") == wakes + 1


def test_a_resting_stream_still_bounds_its_journal_and_leaves_no_event_at_a_stop(tmp_path):
    with Running(tmp_path / "data", memory_mb=1, journal_mb=1) as service:
        paths = [create(service.http, name, sample_size=0, timeline_mb=1) for name in "abc"]
        for batch in range(12):
            for path in paths:
                post(service.http, path, events(3000, batch), key=str(batch))
        assert _total(service.http, "wakes_total") > 0
        assert _total(service.http, "unsaved_bytes") < 3 * 2 * MB
        service.stop()
        service.start()
        assert _total(service.http, "unsaved_bytes") == 0
        assert [get(service.http, path)["events"] for path in paths] == [36_000] * 3


@on_linux
def test_threads_and_files_do_not_grow_with_the_streams(tmp_path):
    with Running(tmp_path / "data") as service:
        paths = [create(service.http, f"s{index}", events(1)) for index in range(2 * MAX_OPEN_JOURNALS)]
        assert post(service.http, paths[0], events(1))["total_events"] == 2
        assert _status(service, "Threads") < 100
        until(lambda: _files(service) < 4 * MAX_OPEN_JOURNALS + 40)
        service.kill()
        service.settings["rest_after"] = 0.05
        service.start()
        assert sum(post(service.http, path, events(1))["total_events"] for path in paths) == 2 * len(paths) + 1
        until(lambda: _files(service) < 40)


@on_linux
def test_the_memory_budget_holds_when_the_streams_are_larger(tmp_path):
    draw = random.Random(0)
    body = ndjson({"latency": draw.random(), "trace": draw.randbytes(500).hex()} for _ in range(8000))
    with Running(tmp_path / "data") as service:  # which shows what the interpreter and one stream take here
        for name in ("first", "second"):
            get(service.http, create(service.http, name, events(2000)) + "/treatments")
        budget = 2 * _status(service, "VmHWM") // 1024

    def fill(name):
        path = create(service.http, name)
        service.http.post(f"{path}/events", content=body, headers=NDJSON).raise_for_status()
        return get(service.http, path)["events"]

    names = [f"s{index}" for index in range(budget * MB // len(body))]  # their text alone would fill the budget
    with Running(tmp_path / "data", memory_mb=budget) as service, ThreadPoolExecutor(3) as pool:
        assert set(pool.map(fill, names)) == {8000}
        assert _status(service, "VmHWM") < budget * 1024
        assert _total(service.http, "awake") < len(names)
        assert get(service.http, "/v1/streams/s0/treatments")["events"] == 8000
        assert service.log == ""


@pytest.mark.parametrize(("written", "limit"), [("max\n", 2048 * MB), (f"{MB}\n", MB), (f"{2**40}\n", 2048 * MB)])
def test_a_containers_limit_lowers_the_budget(tmp_path, monkeypatch, written, limit):
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", tmp_path / "memory.max")
    memory.CONTAINER_LIMIT.write_text(written)
    assert memory.Memory(Config()).limit == limit


@pytest.mark.parametrize(("size", "at_once"), [(0, 3), (30 * MB, 2), (500 * MB, 1)])
def test_a_gate_lets_in_as_many_jobs_as_fit_and_always_one(monkeypatch, size, at_once):
    monkeypatch.setattr(memory.Memory, "measure", lambda _: None)
    gate, running, most = memory.Gate(memory.Memory(Config(memory_mb=100)), 3), set(), []

    async def job(index):
        async with gate.turn(size):
            running.add(index)
            await asyncio.sleep(0)
            most.append(len(running))
            running.remove(index)

    async def run_all():
        await asyncio.gather(*map(job, range(10)))

    asyncio.run(run_all())
    assert (len(most), max(most)) == (10, at_once)


def test_queues_that_share_threads_each_keep_their_order():
    with ThreadPoolExecutor(4) as pool:
        queues = [(SerialQueue(pool), []) for _ in range(8)]
        jobs = [queue.submit(lambda n=n, done=done: done.append(n)) for n in range(300) for queue, done in queues]
        assert not any(job.exception() for job in jobs)
    assert all(done == list(range(300)) for _, done in queues)
