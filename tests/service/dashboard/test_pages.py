"""Attributes, the timeline, and what every page owes: text as text, a phone's width, both themes."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

from streamtar.core.grammar import quoted
from streamtar_service.demo_data import FLIGHTS
from tests.service.dashboard.streams import PHONE, checkouts, fits_the_screen, poll_now, press, settle, view_of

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
    assert view_of(page) == {"stream": [stream.name], "toward": ["worst"], "given": ["region = eu"]}


def test_the_timeline_shows_a_change_what_changed_and_the_verdicts(stream, page):
    stream.create(checkouts(20_000)).show(tab="timeline")
    expect(page.locator(".causes")).to_contain_text("Select a stretch")
    press(page, "Watch a condition")
    page.get_by_label("Conditions").fill("build = v7")
    page.get_by_label("Outcomes should be").select_option("worst")
    press(page, "Watch")
    expect(page.locator(".watch")).to_contain_text("No event has arrived")

    stream.post(checkouts(5000, slow="build", seed=1))
    poll_now(page)
    expect(page.locator(".watch h3")).to_have_text("build = v7 holds")
    expect(page.locator(".lately")).to_contain_text(re.compile("Lately, in the last [\\d,]+ events: holds"))
    expect(page.locator(".watch .line")).to_have_count(2)
    expect(page.locator(".drift")).to_have_count(len(drifts := stream.get("/drifts")))
    expect(page.locator(".drifts li").first).to_contain_text(f"After event {drifts[-1]['event']:,}")
    expect(page.locator(".drifts li").first).to_contain_text(f"Since then, {drifts[-1]['new_treatment']} sets")
    expect(page.locator(".changes .change").first).to_contain_text(re.compile(r"build = v7 is [\d.]+ times as common"))

    press(page, "Remove the watch on build = v7")
    press(page, "Remove")
    expect(page.locator(".watch")).to_have_count(0)
    assert stream.get("/watches") == []


@pytest.mark.parametrize("field", [MARKUP, "__proto__", "\u202e" + "w" * 200], ids=["markup", "prototype", "long"])
def test_hostile_names_and_values_stay_text_and_fit_a_phone(stream, page, field):
    goal, value = f"{field}!" if field != "__proto__" else "constructor", f"{MARKUP}\n{'v' * 300}"
    events = checkouts().with_columns(pl.col("region").replace("eu", value)).rename({"region": field, "latency": goal})
    page.set_viewport_size(PHONE)
    stream.create(events, goals={goal: "min"}, ignore=["status"]).show(toward="worst", exclude="size")
    top = page.locator(".treatment-row").first
    assert top.locator(".condition bdi").all_text_contents() == [quoted(field), quoted(value)]
    top.click()
    press(page, "Watch")
    expect(page.get_by_role("button", name="See its watch")).to_be_visible()
    stream.post(events)
    for tab in [*TABS, "Treatments"]:
        page.get_by_role("link", name=tab, exact=True).click()
        settle(page)
        assert any(text in page.locator(".page").text_content() for text in (field, quoted(field)))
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
    stream.create(checkouts(200)).show(
        **dict.fromkeys(["tab", "window", "goal", "given", "exclude", "open", "avoid"], MARKUP)
    )
    expect(page.get_by_role("alert")).to_contain_text("<img src=x")
    stream.show(tab="timeline", stretch=f"T..{MARKUP}", moved=MARKUP)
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


def test_the_demos_worst_carrier_and_hour_can_be_found(stream, page):
    stream.create(goals={"arr_delay": "min"}, time_field="departure")
    stream.service.http.post(f"{stream.path}/events", content=FLIGHTS.read_bytes()).raise_for_status()
    stream.show(tab="attributes", window="30d")
    expect(page.locator(".heading")).to_contain_text(f"{stream.get('/treatments', window='30d')['events']:,} events")
    page.get_by_label("Window").select_option("")
    expect(page.locator(".heading")).to_contain_text("Among 50,000 events")

    def worst(attribute):
        rows = [row.split() for row in page.locator(f"[data-key='{attribute}'] tbody tr").all_inner_texts()]
        return max(rows, key=lambda row: float(row[1].replace("\u2212", "-")))[0]

    assert (worst("carrier"), worst("departure.hour")) == ("F9", "21")
    press(page, "Show all values of carrier")
    expect(page.locator("[data-key=carrier] tbody tr")).to_have_count(16)


def test_a_bar_leads_to_its_side_and_replaces_another_value_of_its_attribute(stream, page):
    stream.create(checkouts()).show(tab="attributes", given="build = v6")
    page.locator("[data-key=region] .bar.bad").click()
    assert view_of(page) == {"stream": [stream.name], "toward": ["worst"], "given": ["build = v6", "region = eu"]}
    page.get_by_role("link", name="Attributes").click()
    press(page, "us")
    assert view_of(page) == {"stream": [stream.name], "given": ["build = v6", "region = us"]}


def test_fields_are_left_out_and_typed_on_the_stream_tab(stream, page):
    stream.create(checkouts(400)).show(tab="stream")
    press(page, "Change fields")
    page.get_by_label("Read build as").select_option("leave out")
    page.get_by_label("Read size as").select_option("a category")
    press(page, "Save")
    expect(page.locator(".fields tr", has_text="build")).to_have_text("buildleft out")
    settings = stream.get()["settings"]
    assert (set(settings["ignore"]), settings["types"]) == ({"status", "build"}, {"size": "category"})


def test_with_large_text_a_phone_shows_every_tab_and_the_logo_has_a_name(stream, page):
    page.set_viewport_size(PHONE)
    stream.create(checkouts()).show()
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    for tab in TABS:
        page.get_by_role("link", name=tab, exact=True).click()
        settle(page)
        assert fits_the_screen(page), tab
    expect(page.get_by_role("link", name="streamtar")).to_be_visible()
