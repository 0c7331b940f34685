import polars as pl
import pytest

from streamtar import QueryError
from tests.support import EARLY_HOURS, START, caused, learned, timed


def test_a_contrast_finds_what_became_common():
    later = caused(1, 10_000)
    shifted = pl.int_range(10_000) % 6 == 0
    later = later.with_columns(
        pl.when(shifted).then(pl.lit(v)).otherwise(k).alias(k) for k, v in [("build", "v7"), ("region", "r2")]
    )
    learner = learned(timed(caused(0, 30_000), later), time_field="ts")
    for contrast in (learner.contrast(window=10_000), learner.contrast(start=(START + 3000) * 1000, baseline_from=0)):
        (change,) = contrast.changes
        assert change.text == "build = v7 and region = r2"
        assert change.ratio == pytest.approx(9, rel=0.15)
    assert learner.contrast(window="5m").status == "no_signal"
    assert learner.contrast(window="10d").status == "empty"


def test_a_contrast_needs_a_window_or_a_change():
    with pytest.raises(QueryError, match="window=15m"):
        learned(caused(0, 100)).contrast()


def test_a_counter_does_not_hide_other_changes():
    frame = pl.concat([caused(0, 5000), caused(1, 5000).with_columns(cached=pl.col("cached") | EARLY_HOURS)])
    changes = learned(frame.with_columns(uptime=pl.int_range(10_000) * 1.5)).contrast(window=5000).changes
    assert [change.text for change in changes[:2]] == ["uptime >= 7500", "cached = true and hour < 6"]


def test_what_kept_its_share_is_no_change_beside_what_displaced_its_rivals():
    frame = caused(0, 20_000).with_columns(server=pl.format("s{}", pl.int_range(20_000) % 6))
    released = (pl.int_range(20_000) >= 10_000) & pl.col("server").is_in(["s1", "s3", "s5"])
    frame = frame.with_columns(release=pl.when(released).then(pl.lit("new")).otherwise(pl.lit("old")))
    assert [change.text for change in learned(frame).contrast(window=10_000).changes] == ["release = new"]
