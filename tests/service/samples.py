"""Events with a planted cause, and short ways to send them."""

import json
import random
import time

from tests.service.running import PATIENCE

GOALS = {"goals": {"latency": "min"}}
NDJSON = {"Content-Type": "application/x-ndjson"}


def events(count, seed=0, start=0):
    """Requests, a second apart, that are slow in the region `eu`."""
    draw = random.Random(seed)
    made = []
    for index in range(start, start + count):
        region = draw.choice(["eu", "us", "ap", "sa"])
        latency = round(draw.gauss(160 if region == "eu" else 100, 20), 3)
        made.append({"ts": 1_700_000_000 + index, "region": region, "size": draw.randrange(1000), "latency": latency})
    return made


def ndjson(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def create(http, name, rows=(), **settings):
    """Create a stream with these events, and give its path."""
    path = f"/v1/streams/{name}"
    assert http.put(path, json=GOALS | {"time_field": "ts"} | settings).status_code == 201
    if rows:
        post(http, path, rows)
    return path


def post(http, path, rows, key=None):
    headers = NDJSON | ({"Idempotency-Key": key} if key else {})
    return http.post(f"{path}/events", content=ndjson(rows), headers=headers).raise_for_status().json()


def get(http, path, **parameters):
    return http.get(path, params=parameters).raise_for_status().json()


def refused(response, status, code=None):
    """Check that a reply is a problem document of that status (and code, if one is given), and give its detail."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert response.json()["code"] == code if code else response.json()["code"]
    return response.json()["detail"]


def metric(http, series):
    lines = http.get("/metrics").text.splitlines()
    return next(float(line.rpartition(" ")[2]) for line in lines if line.startswith(f"{series} "))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
