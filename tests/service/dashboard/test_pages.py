"""Attributes, the timeline, and what every page owes: text as text, a phone's width, both themes."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.streams import checkouts, fits_the_screen, poll_now, press, settle, view_of

MARKUP = "<img src=x onerror=alert(1)>\"'&amp;</svg><script>alert(2)</script>#?&exclude=a%20"
TABS = ["Treatments", "Attributes", "Timeline", "Stream"]


def test_attributes_are_charted_strongest_first_and_a_range_drills_in(stream, page):
    events = checkouts()
    stream.create(events).show(tab="attributes")
    expect(page.locator(".attribute h3")).to_have_text(["region", "size", "build"])
    expect(page.locator(".heading")).to_contain_text(f"baseline, {events['latency'].mean():.0f}")
    row = page.locator(".attribute tr", has=page.get_by_role("button", name="eu", exact=True))
    assert float(row.locator(".figure").first.text_content()) == pytest.approx(
        events.filter(region="eu")["latency"].mean(), abs=0.5
    )
    expect(row.locator(".bar.bad")).to_have_count(1)
    press(page, "eu")
    assert view_of(page) == {"stream": [stream.name], "given": ["region = eu"]}


def test_the_timeline_shows_a_change_what_changed_and_the_verdicts(stream, page):
    stream.create(checkouts(20_000)).show(tab="timeline")
    expect(page.locator(".changes")).to_contain_text("Choose a window")
    press(page, "Watch a condition")
    page.get_by_label("Conditions").fill("build = v7")
    page.get_by_label("Outcomes should be").select_option("worst")
    press(page, "Watch")
    expect(page.locator(".watch")).to_contain_text("No event has arrived")

    stream.post(checkouts(5000, slow="build", seed=1))
    poll_now(page)
    expect(page.locator(".watch h3")).to_have_text("build = v7 holds")
    expect(page.locator(".watch .line")).to_have_count(2)
    expect(page.locator(".drift")).to_have_count(len(drifts := stream.get("/drifts")))
    expect(page.locator(".drifts li").first).to_contain_text(f"After event {drifts[-1]['event']:,}")
    expect(page.locator(".change").first).to_contain_text(re.compile(r"build = v7 is [\d.]+ times as common"))

    press(page, "Remove the watch on build = v7")
    press(page, "Remove")
    expect(page.locator(".watch")).to_have_count(0)
    assert stream.get("/watches") == []


@pytest.mark.parametrize("field", [MARKUP, "__proto__", "\u202e" + "w" * 200], ids=["markup", "prototype", "long"])
def test_hostile_names_and_values_stay_text_and_fit_a_phone(stream, page, field):
    goal, value = f"{field}!" if field != "__proto__" else "constructor", f"{MARKUP}\n{'v' * 300}"
    events = checkouts().with_columns(pl.col("region").replace("eu", value)).rename({"region": field, "latency": goal})
    page.set_viewport_size({"width": 360, "height": 700})
    stream.create(events, goals={goal: "min"}, ignore=["status"]).show(toward="worst", exclude="size")
    top = page.locator(".treatment-row").first
    assert top.locator(".condition bdi").all_text_contents() == [field, value]
    top.click()
    press(page, "Watch")
    expect(page.get_by_role("button", name="See its watch")).to_be_visible()
    stream.post(events)
    for tab in [*TABS, "Treatments"]:
        page.get_by_role("link", name=tab, exact=True).click()
        settle(page)
        assert field in page.locator(".page").text_content()
        assert page.locator("main :is(img, script)").count() == 0
        assert fits_the_screen(page), tab

    press(page, "Drill in")
    expect(page.locator(".treatments-head")).to_contain_text(f"Among {2 * (events[field] == value).sum():,} of 6,000")
    page.go_back()
    page.locator(".part button").click()
    settle(page)
    assert view_of(page)["exclude"] == ["size", field]
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_hostile_url_is_only_text(stream, page):
    stream.create(checkouts(200)).show(**dict.fromkeys(["tab", "window", "goal", "given", "exclude", "open"], MARKUP))
    expect(page.get_by_role("alert")).to_contain_text("<img src=x")
    page.goto(f"{stream.service.url}/?stream=../../<img src=x>")
    expect(page.get_by_role("heading")).to_have_text("There is no stream named ../../<img src=x>")
    assert page.locator("main img").count() == 0


def test_the_theme_follows_the_system_until_it_is_switched(service, page):
    def is_dark():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    page.goto(service.url)
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    press(page, "Switch between light and dark")
    page.reload()
    assert not is_dark()


def test_skipped_rows_are_explained_and_a_stream_can_be_deleted(stream, page):
    stream.create(checkouts(200).with_columns(pl.col("latency").shift(3))).show()
    page.get_by_role("link", name="3 skipped rows").click()
    expect(page.locator(".skipped")).to_contain_text("goal 'latency' is missing")
    press(page, "Delete stream")
    press(page, "Delete")
    expect(page.locator(".welcome")).to_be_visible()
    assert stream.service.http.get(stream.path).status_code == 404
