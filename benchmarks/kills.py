"""Concurrent writers retry while the service is killed again and again. Every event must count exactly once.

python -m benchmarks.kills [KILLS]
"""

import itertools
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.service.running import Running

STREAM = "/v1/streams/kills"
SIZES = (1, 1, 1, 1, 20, 500, 5000, 5000)  # each writer's events a batch: grouped commits, and large ones
KEYLESS = {4, 6}  # these writers send no key, as shippers do; their events' times must tell a retry
BUCKETS = 50  # batches are counted by writer and bucket, so that a loss and a double cannot cancel out


@dataclass
class Report:
    acknowledged: Counter[str]
    counted: Counter[str]
    retries: int


def run(data_dir: Path, kills: int, seed: int = 0, **settings: object) -> Report:
    draw, finished, answered = random.Random(seed), threading.Event(), threading.Event()
    # A small journal keeps snapshots and trims going on, so that kills land in them too.
    with Running(data_dir, journal_mb=1, **settings) as service, ThreadPoolExecutor(len(SIZES)) as pool:
        service.http.put(
            STREAM, json={"goals": {"y": "min"}, "sample_size": 1024, "timeline_mb": 1, "time_field": "ts"}
        )
        service.settings["port"] = service.http.base_url.port
        writers = [pool.submit(_write, service.url, index, finished, answered) for index in range(len(SIZES))]
        try:
            for _ in range(kills):
                answered.clear()
                answered.wait(60)
                time.sleep(draw.uniform(0.1, 1.5))
                service.kill()
                service.start()
        finally:
            finished.set()
        sent = [writer.result() for writer in writers]
        ranges = service.http.get(f"{STREAM}/ranges?attributes=tag").raise_for_status().json()
    counted = Counter({found["condition"]["values"][0]: found["count"] for found in ranges})
    return Report(sum((tags for tags, _ in sent), Counter()), counted, sum(retries for _, retries in sent))


def _write(url: str, writer: int, finished: threading.Event, answered: threading.Event) -> tuple[Counter[str], int]:
    acknowledged, retries = Counter(), 0
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        for batch in itertools.takewhile(lambda _: not finished.is_set(), itertools.count()):
            tag = f"w{writer}-b{batch % BUCKETS}"
            body = "".join(
                f'{{"tag": "{tag}", "ts": {1_700_000_000 + batch}, "y": {batch + row}}}\n'
                for row in range(SIZES[writer])
            )
            retries += _deliver(http, body, key="" if writer in KEYLESS else f"{writer}-{batch}")
            acknowledged[tag] += SIZES[writer]
            answered.set()
    return acknowledged, retries


def _deliver(http: httpx.Client, body: str, key: str) -> bool:
    """Post until the service answers, and say whether that took a retry."""
    for attempt in range(1200):
        try:
            http.post(f"{STREAM}/events", content=body, headers={"Idempotency-Key": key}).raise_for_status()
        except httpx.TransportError:
            time.sleep(0.1)
        else:
            return attempt > 0
    raise TimeoutError("the service did not come back")


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 50
    with tempfile.TemporaryDirectory() as scratch:
        report = run(Path(scratch) / "data", count)
    lost, doubled = report.acknowledged - report.counted, report.counted - report.acknowledged
    print(f"{count} kills, {report.retries:,} batches retried, {report.acknowledged.total():,} events")
    print(f"{lost.total():,} lost, {doubled.total():,} counted twice")
    sys.exit(bool(lost or doubled))
