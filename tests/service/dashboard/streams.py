"""Streams with planted causes, and the page that shows one."""

from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import polars as pl
from playwright.sync_api import expect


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


def view_of(page):
    return parse_qs(urlsplit(page.url).query)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
