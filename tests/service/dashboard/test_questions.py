"""Shaping a question: the outcome's menu, and conditions that are typed or picked."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.streams import checkouts, press, settle, view_of

EVENTS = checkouts()


def top_share(page):
    return float(page.locator(".result strong").first.text_content().rstrip("%")) / 100


def test_another_field_becomes_the_outcome_on_every_tab(stream, page):
    stream.create(EVENTS.with_columns(pl.col("size") + 400 * (pl.col("build") == "v7"))).show(toward="worst")
    page.get_by_label("Outcome").select_option(label="Lower size")
    expect(page.locator(".treatment-row").first).to_contain_text("build = v7 is associated with higher size")
    for tab, said in [("Attributes", "The mean size in each range"), ("Timeline", "The mean size in order of arrival")]:
        page.get_by_role("link", name=tab).click()
        expect(page.get_by_role("heading", name=said)).to_be_visible()


def test_a_threshold_becomes_the_outcome(stream, page):
    stream.create(EVENTS).show(toward="worst", exclude=["size", "build"])
    page.get_by_label("Outcome").select_option(label="A threshold…")
    page.get_by_label("Threshold", exact=True).fill("180")
    press(page, "Show")
    expect(page.locator(".unit")).to_have_text("share of latency > 180")
    slow = EVENTS.filter(pl.col("latency") > 180)
    assert top_share(page) == pytest.approx(len(slow.filter(region="eu")) / len(EVENTS.filter(region="eu")), abs=0.006)
    page.locator(".treatment-row").first.click()
    expect(page.locator(".facts")).to_contain_text(f"holds {(slow['region'] == 'eu').mean():.1%} of all the bad")
    expect(page.locator(".pair .value")).to_have_text(["no", "yes"])
    expect(page.get_by_role("button", name="Watch")).to_have_count(0)


def test_a_percentile_becomes_the_outcome_and_names_its_threshold(stream, page):
    stream.create(EVENTS).show(toward="worst", exclude=["size", "build"])
    page.get_by_label("Outcome").select_option(label="latency worse than p95")
    expect(page.locator(".unit")).to_contain_text("share of latency >")
    threshold = float(page.locator(".unit").text_content().split()[-1])
    assert threshold == pytest.approx(EVENTS["latency"].quantile(0.95), abs=0.5)
    assert top_share(page) == pytest.approx((EVENTS.filter(region="eu")["latency"] > threshold).mean(), abs=0.006)
    for tab in ("Attributes", "Timeline"):
        page.get_by_role("link", name=tab).click()
        expect(page.locator(".page h2").first).to_contain_text("The share of latency")


def test_a_condition_is_a_goal_or_is_picked_as_the_outcome(stream, page):
    stream.create(EVENTS, goals={"errors": {"avoid": "status = error"}}).show(toward="worst", exclude="latency")
    expect(page.locator(".aim")).to_have_text("Goal: status = error should be rare")
    expect(page.locator(".treatment-row").first).to_contain_text("a higher share of status = error")
    page.get_by_label("Outcome").select_option(label="A condition…")
    page.get_by_label("Conditions").fill("region=us")
    page.get_by_label("It should be").select_option("common")
    press(page, "Show")
    expect(page.get_by_label("Outcome", exact=True).locator(":checked")).to_have_text("Seek region = us")


def test_an_outcome_that_is_refused_offers_the_way_back(stream, page):
    stream.create(checkouts(200)).show(minimize="sise")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'size'")
    press(page, "Back to the stream's goal")
    assert view_of(page) == {"stream": [stream.name]}


def test_the_forms_example_and_the_pages_wording_can_be_typed(stream, page):
    stream.create(EVENTS.rename({"region": "sales region"})).show(toward="worst")
    shown = page.locator(".conditions").first.text_content()
    for text in (None, shown):
        stream.show()
        press(page, "+ Drill in")
        text = text or page.locator(".example").text_content()
        page.get_by_label("Conditions").fill(text)
        press(page, "Drill in")
        expect(page.locator(".chip bdi")).to_have_text(text.split(" and "))


def test_conditions_are_picked_and_a_wrong_value_is_explained(stream, page):
    stream.create(EVENTS).show()
    press(page, "+ Drill in")
    for typed, said in [
        ("region = EU", "Did you mean region = eu?"),
        ("region = mars", "No event meets region = mars"),
    ]:
        page.get_by_label("Conditions").fill(typed)
        press(page, "Drill in")
        expect(page.locator(".problem")).to_contain_text(said)
        expect(page.locator("dialog :focus")).to_have_text("Drill in")
    for field, value in [("region", "us"), ("build", "v7")]:
        page.get_by_label("Field to pick from").select_option(field)
        press(page, value)
    press(page, "Drill in")
    expect(page.locator(".chip bdi")).to_have_text(["region = us", "build = v7"])
    settle(page)
    expect(page.locator(".page")).to_contain_text(str(len(EVENTS.filter(region="us", build="v7"))))
