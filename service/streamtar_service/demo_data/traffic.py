"""Made-up requests to a shop, for `streamtar demo --incident`. A release breaks paying from one of its apps."""

import random
from collections.abc import Iterator
from itertools import count
from typing import Any

STREAM = "made-up-shop"
GOALS = {"errors": {"avoid": "status >= 500"}, "duration_ms": "min"}
REQUESTS_PER_SECOND = 300
RELEASE, ROLLBACK = 15, 120  # seconds from the start
STORY = {
    0: f"All is well: {REQUESTS_PER_SECOND} requests a second. Nobody has told the service what to look for.",
    RELEASE: "Release 4.2.0 goes out to half of the servers.",
    ROLLBACK: "It is rolled back. The incident is resolved after five quiet minutes.",
}
# Each endpoint's share of requests, and its median milliseconds. Invoices are always slow, which is no incident.
ENDPOINTS = {"/home": (30, 25), "/search": (22, 110), "/item": (25, 45), "/pay": (20, 180), "/invoice": (3, 1400)}
USUAL_FAILURES, BROKEN_FAILURES = 0.004, 0.45  # shares of requests
SERVERS = 12


def seconds(start: float, seed: int = 0) -> Iterator[list[dict[str, Any]]]:
    """Yield each second's requests, from a time in epoch seconds on, for ever."""
    draw = random.Random(seed)
    for second in count():
        released = RELEASE <= second < ROLLBACK
        times = (start + second + at / REQUESTS_PER_SECOND for at in range(REQUESTS_PER_SECOND))
        yield [_request(draw, time, released) for time in times]


def _request(draw: random.Random, time: float, released: bool) -> dict[str, Any]:
    [endpoint] = draw.choices(list(ENDPOINTS), [share for share, _ in ENDPOINTS.values()])
    server, app = draw.randrange(SERVERS), draw.choice(["web", "ios", "android"])
    release = "4.2.0" if released and server % 2 else "4.1.3"
    broken = (release, endpoint, app) == ("4.2.0", "/pay", "android")
    failed = draw.random() < (BROKEN_FAILURES if broken else USUAL_FAILURES)
    return {
        "time": round(time * 1000),
        "endpoint": endpoint,
        "app": app,
        "release": release,
        "server": f"shop-{server:02}",
        "country": draw.choice(["BR", "DE", "IN", "JP", "NG", "US"]),
        "member": draw.random() < 0.35,
        "basket_items": int(draw.expovariate(0.4)),
        "status": draw.choice([500, 502]) if failed else draw.choices([200, 404], [49, 1])[0],
        "duration_ms": round(ENDPOINTS[endpoint][1] * draw.lognormvariate(0, 0.45), 1),
    }
