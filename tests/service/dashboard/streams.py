"""Streams with planted causes, and the page that shows one."""

from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import polars as pl
from playwright.sync_api import expect

START = 1_700_000_400_000  # epoch milliseconds, at a round ten minutes
PHONE = {"width": 360, "height": 700}


def checkouts(count=3000, slow="region", seed=0):
    """Latency is 60 higher, and errors are common, where region = eu; or else where build = v7, which is then usual."""
    random = np.random.default_rng(seed)
    region = random.choice(["eu", "us", "apac", "latam"], count)
    build = random.choice(["v6", "v7"], count, p=[0.9, 0.1] if slow == "region" else [0.5, 0.5])
    size = random.integers(1, 500, count)
    bad = region == "eu" if slow == "region" else build == "v7"
    latency = (100 + 60 * bad + size / 20 + random.normal(0, 30, count)).round(1)
    status = np.where(random.random(count) < 0.01 + 0.3 * bad, "error", "ok")
    return pl.DataFrame({"region": region, "build": build, "size": size, "latency": latency, "status": status})


def release(before=8000, after=2000):
    """Ten checkouts a second. In the last `after` of them, latency is 100 higher where build = v7."""
    is_slow = (pl.int_range(pl.len()) >= before) & (pl.col("build") == "v7")
    events = checkouts(before + after).drop("status")
    return events.with_columns(pl.col("latency") + 100 * is_slow, ts=START + 100 * pl.int_range(pl.len()))


class Stream:
    def __init__(self, service, page, name):
        self.service, self.page, self.name = service, page, name
        self.path = f"/v1/streams/{name}"

    def create(self, events=None, **settings):
        self.service.http.put(
            self.path, json=settings or {"goals": {"latency": "min"}, "ignore": ["status"]}
        ).raise_for_status()
        if events is not None:
            self.post(events)
        return self

    def post(self, events):
        self.service.http.post(f"{self.path}/events", content=events.write_ndjson()).raise_for_status()

    def get(self, call="", **parameters):
        return self.service.http.get(self.path + call, params=parameters).raise_for_status().json()

    def show(self, **view):
        self.page.goto(f"{self.service.url}/?{urlencode({'stream': self.name, **view}, doseq=True)}")
        settle(self.page)


def settle(page):
    expect(page.locator(".page")).to_have_attribute("aria-busy", "false")


def poll_now(page):
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def hold(page, call):
    """Keep back the replies to the paths that match `call`, until the function that this returns is called."""
    page.evaluate(
        """(call) => {
            const [send, held] = [fetch, new Promise((resume) => (window.letGo = resume))];
            window.fetch = async (path, options) => {
                const reply = await send(path, options);
                if (path.match(call)) await held;
                return reply;
            };
        }""",
        call,
    )
    return lambda: page.evaluate("letGo()")


def view_of(page):
    return parse_qs(urlsplit(page.url).query)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
