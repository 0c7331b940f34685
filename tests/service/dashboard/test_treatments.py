"""The list of treatments and the detail of one, against what the API says."""

import re

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.streams import checkouts, press, settle, view_of


def test_a_treatment_reads_as_a_sentence_with_the_true_figures(stream, page):
    events = checkouts()
    stream.create(events).show(toward="worst", exclude="size")
    slow, row = events.filter(region="eu"), page.locator(".treatment-row").first
    expect(row).to_contain_text(
        f"region = eu is associated with higher latency, in {len(slow) / len(events):.0%} of events."
    )
    expect(row.locator(".result")).to_have_text(f"{slow['latency'].mean():.1f} against {events['latency'].mean():.1f}")
    expect(row.locator(".mark")).to_have_count(0)


def test_the_mean_and_interval_are_drawn_to_the_scale_of_the_axis(stream, page):
    stream.create(checkouts()).show(toward="worst")
    outcome = stream.get("/treatments", toward="worst")["treatments"][0]["outcomes"]["latency"]

    def ends(mark):
        return mark.evaluate("(mark) => { const box = mark.getBoundingClientRect(); return [box.left, box.right] }")

    row = page.locator(".estimate").first
    pixels = [np.mean(ends(line)) for line in row.locator(".grid").all()]
    ticks = [float(text) for text in page.locator(".axis .tick").all_text_contents()]
    drawn = [
        np.mean(ends(row.locator(".baseline"))),
        np.mean(ends(row.locator(".mean"))),
        *ends(row.locator(".interval")),
    ]
    read = np.polyval(np.polyfit(pixels, ticks, 1), drawn)
    assert read == pytest.approx([outcome["baseline"], outcome["mean"], *outcome["interval"]], abs=0.2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "-5 <= size < 9.5 and region in (a, b, c) and build != v7",
            "size \u22125 to under 9.5 and region = a, b or c and build not v7",
        ),
        (
            "size <= 5 and region not in (a, b) and build is missing",
            "size at most 5 and region other than a or b and build missing",
        ),
        ("0 < size <= 0.3", "size over 0 to 0.3"),
        ("size >= 7", "size at least 7"),
    ],
)
def test_conditions_keep_their_meaning_in_words(stream, page, text, words):
    stream.create(checkouts(200))
    stream.service.http.post(f"{stream.path}/watches", json={"text": text}).raise_for_status()
    stream.show(tab="timeline")
    expect(page.locator(".watch h3")).to_have_text(f"{words} undecided")


def test_the_detail_shows_the_distribution_the_parts_and_the_sql(stream, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    stream.create(checkouts()).show(toward="worst")
    answer = stream.get("/treatments", toward="worst")
    top = answer["treatments"][0]
    page.locator(".treatment-row").first.click()

    for kind, shares in {"level": answer["goals"]["latency"], "bad": top["outcomes"]["latency"]}.items():
        heights = np.array([float(bar.get_attribute("height")) for bar in page.locator(f".columns .{kind}").all()])
        assert heights / heights.sum() == pytest.approx(shares["distribution"], abs=1e-3)
    effects = [f"{part['effects']['latency']:+.1f}" for part in top["contributions"]]
    expect(page.locator(".part .figure")).to_have_text(effects)
    press(page, "Copy the SQL")
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == top["sql"]


def test_drilling_in_asks_within_the_treatment_and_a_watch_keeps_that_context(stream, page):
    events = checkouts()
    stream.create(events).show(toward="worst", open="region = eu")
    press(page, "Drill in")
    expect(page.locator(".treatments-head")).to_contain_text(f"Among {len(events.filter(region='eu'))} of 3,000 events")
    page.locator(".treatment-row").first.click()
    press(page, "Watch")
    press(page, "See its watch")
    (watch,) = stream.get("/watches")
    assert (watch["text"], watch["toward"]) == (
        f"region = eu and {stream.get('/treatments', toward='worst', given='region = eu')['treatments'][0]['text']}",
        "worst",
    )


def test_a_leak_is_excluded_with_one_click(stream, page):
    stream.create(checkouts().with_columns(billed=pl.col("latency") * 2)).show()
    expect(page.locator(".notice")).to_contain_text("Possible leak. billed nearly determines latency")
    press(page, "Exclude billed")
    settle(page)
    assert view_of(page)["exclude"] == ["billed"]
    expect(page.locator(".page")).not_to_contain_text("billed")


def test_a_stale_treatment_is_marked_and_leads_to_the_new_regime(stream, page):
    stream.create(pl.concat([checkouts(30_000), checkouts(3000, slow="build", seed=1)])).show(toward="worst")
    expect(page.locator(".treatment-row").first).to_contain_text(re.compile("region = eu.*stale"))
    press(page, "Show since the last change")
    expect(page.locator(".treatment-row").first).to_contain_text("build = v7")


def test_noise_gives_no_signal_and_only_tentative_treatments(stream, page):
    stream.create(checkouts(600).with_columns(pl.col("latency").shuffle(1))).show()
    expect(page.get_by_role("heading", name="Nothing stands out from chance")).to_be_visible()
    rows = page.locator(".treatment-row").all_text_contents()
    assert rows
    assert all("may be associated" in row and "tentative" in row for row in rows)


def test_several_goals_share_the_sentence_and_take_turns_on_the_chart(stream, page):
    events = checkouts()
    stream.create(events, goals={"latency": "min", "status": {"classes": ["error", "ok"]}})
    stream.show(toward="worst", open="region = eu")
    row = page.locator(".treatment-row[aria-expanded=true]")
    expect(row).to_contain_text("higher latency and a lower share of status = ok")
    page.get_by_label("Goal to chart").select_option("status")
    expect(row.locator(".result strong")).to_have_text(f"{(events.filter(region='eu')['status'] == 'ok').mean():.1%}")
    expect(page.locator(".pair .value")).to_have_text(["error", "ok"])


def test_a_stream_without_a_sample_offers_only_what_it_can_answer(stream, page):
    stream.create(checkouts(), goals={"latency": "min"}, sample_size=0).show()
    page.locator(".treatment-row", has_text="estimated").first.click()
    expect(page.locator(".detail")).to_contain_text(re.compile("no sampled events.*independent"))
    expect(page.get_by_role("button", name="Drill in")).to_have_count(0)
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".changes")).to_contain_text("this stream keeps none")


@pytest.mark.parametrize(("offset", "unit"), [(1e6, 1e-3), (0, 1e-9), (0, 1e15)])
def test_a_mean_can_be_told_from_its_baseline_at_any_size(stream, page, offset, unit):
    stream.create(checkouts().with_columns(offset + unit * pl.col("latency"))).show(toward="worst")
    outcome = stream.get("/treatments", toward="worst")["treatments"][0]["outcomes"]["latency"]
    text = page.locator(".result").first.text_content().replace(",", "").replace("\u2212", "-")
    mean, baseline = map(float, text.split(" against "))
    assert mean - baseline == pytest.approx(outcome["mean"] - outcome["baseline"], rel=0.05, abs=0)
