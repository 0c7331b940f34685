"""Made-up request logs: 25 fields, with timestamps in text, unique ids, paths, user agents and a list of flags."""

import numpy as np
import polars as pl

GOAL = {"duration_ms": "min"}
FIRST_SECOND = 1_780_000_000
DAY = 86_400  # seconds that the logs span
# Each route's service, method and usual milliseconds, the commonest first.
ROUTES = {
    "/articles/{}": ("content", "GET", 45),
    "/feed": ("content", "GET", 110),
    "/assets/{}": ("edge", "GET", 6),
    "/profiles/{}": ("accounts", "GET", 30),
    "/articles/{}/comments": ("comments", "POST", 80),
    "/sessions": ("accounts", "POST", 140),
    "/uploads/{}": ("media", "PUT", 400),
    "/billing/invoices": ("billing", "GET", 900),
}
FLAGS = ["autoplay", "compact_feed", "new_editor", "offline", "reader_mode", "trial"]


def request_logs(events: int, seed: int = 0) -> pl.DataFrame:
    """A day's requests in time order. Their duration depends on the route, the cache, one region and one flag."""
    rng = np.random.default_rng(seed)

    def skewed(values: list[object]) -> pl.Series:
        odds = 1 / np.arange(1, len(values) + 1)
        return pl.Series(values).gather(rng.choice(len(values), events, p=odds / odds.sum()))

    def below(limit: int) -> pl.Series:
        return pl.Series(rng.integers(limit, size=events))

    route, region = skewed(list(ROUTES)), skewed(["frankfurt", "virginia", "oregon", "sydney"])
    service, method, usual = (route.replace_strict({key: row[at] for key, row in ROUTES.items()}) for at in range(3))
    flags, cached = rng.random((events, len(FLAGS))) < 0.25, rng.random(events) < 0.35
    factor = np.where(cached, 0.4, 1) * np.where((region == "sydney").to_numpy() & flags[:, 0], 2.5, 1)
    micros = np.sort(rng.integers(DAY * 10**6, size=events)) + FIRST_SECOND * 10**6
    systems, browsers = skewed(["Android 15", "Windows NT 10.0", "iPhone", "Macintosh"]), skewed(["Chrome", "Safari"])
    return pl.select(
        time=pl.from_epoch(pl.Series(micros), "us").dt.strftime("%FT%T%.6fZ"),
        duration_ms=pl.Series(usual.to_numpy() * factor * rng.lognormal(0, 0.6, events)).round(1),
        request_id=pl.Series([f"{number:016x}" for number in rng.integers(2**63, size=events).tolist()]),
        service=service,
        method=method,
        route=route,
        path=pl.lit(route).str.replace("{}", below(10**6).cast(pl.String), literal=True),
        status=pl.Series(rng.choice([200, 204, 302, 403, 404, 500], events, p=[0.87, 0.04, 0.04, 0.015, 0.03, 0.005])),
        region=region,
        zone=pl.format("{}-{}", region, below(3)),
        host=pl.format("{}-host{}", region, below(12)),
        pod=pl.format("{}-{}", service, 1000 + below(60)),
        release=skewed(["3.9", "3.8", "3.2"]),
        customer=skewed([f"c{number}" for number in range(900)]),
        tier=skewed(["basic", "plus", "business"]),
        partition=below(24),
        user=below(50_000),
        agent=pl.format("Mozilla/5.0 ({}) {}/{}.0.{}", systems, browsers, 130 + below(10), below(16)),
        flags=pl.Series([[flag for flag, on in zip(FLAGS, row, strict=True) if on] for row in flags.tolist()]),
        cached=pl.Series(cached),
        bytes_in=pl.Series(rng.lognormal(6, 1, events).astype(int)),
        bytes_out=pl.Series(rng.lognormal(9, 1, events).astype(int)),
        address=pl.format("172.{}.{}.{}", below(256), below(256), below(256)),
        attempts=pl.Series(1 + rng.poisson(0.05, events)),
        campaign=skewed([None, "newsletter", "social", "partner"]),
    )
