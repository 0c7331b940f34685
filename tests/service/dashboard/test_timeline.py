"""The outcome over time, the explanation of a stretch of it, and incidents."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.streams import PHONE, fits_the_screen, press, release, view_of

EVENTS = release()


def drag(page, start, end):
    box = page.locator(".outcome .target").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 50, steps=3)
    page.mouse.up()


def assert_explains_the_release(page):
    cause = page.locator(".causes .cause").first
    expect(cause).to_contain_text("build = v7 got worse")
    recount = [rows.filter(build="v7")["latency"].mean() for rows in (EVENTS[6000:8000], EVENTS[8000:])]
    assert list(map(float, cause.locator(".figure").all_text_contents())) == pytest.approx(recount, abs=0.5)


@pytest.mark.parametrize("time_field", ["ts", None])
def test_dragging_across_a_stretch_explains_it(stream, page, time_field):
    stream.create(EVENTS if time_field else EVENTS.drop("ts"), goals={"latency": "min"}, time_field=time_field)
    stream.show(tab="timeline")
    heights = [float(y) for y in re.findall(r" ([\d.]+)", page.locator(".outcome .line").get_attribute("d"))]
    assert np.corrcoef(heights, EVENTS["latency"].to_numpy().reshape(100, -1).mean(axis=1))[0, 1] < -0.9999
    drag(page, 0.995, 0.805)
    page.reload()
    assert_explains_the_release(page)
    press(page, "Treatments in this stretch")
    expect(page.locator(".treatments-head")).to_contain_text("worst outcomesAmong 2,000 of 10,000 events")


def test_the_keyboard_reads_and_selects_a_stretch(stream, page):
    stream.create(EVENTS, goals={"latency": "min"}, time_field="ts").show(tab="timeline")
    chart = page.get_by_role("slider")
    chart.press("Home")
    expect(chart).to_have_attribute(
        "aria-valuetext", re.compile(f"^{EVENTS['latency'][:100].mean():.1f} in 100 events")
    )
    for key in ["End", "Shift+PageDown", "Shift+PageDown", "Shift+ArrowRight", "Enter"]:
        chart.press(key)
    assert_explains_the_release(page)
    expect(chart).to_be_focused()
    press(page, "Chart only build = v7")
    assert view_of(page)["given"] == ["build = v7"]


def test_a_calm_stretch_and_the_first_one_list_no_cause(stream, page):
    page.set_viewport_size(PHONE | {"height": 900})
    stream.create(EVENTS, goals={"latency": "min"}, time_field="ts").show(tab="timeline")
    drag(page, 0.4, 0.6)
    expect(page.locator(".moved")).to_contain_text("Nothing got worse by more than chance")
    expect(page.locator(".change")).to_have_count(0)
    drag(page, 0.001, 0.2)
    expect(page.locator(".moved")).to_contain_text("no events to compare before this stretch")
    assert fits_the_screen(page)


def test_what_got_better_is_explained_too(stream, page):
    stream.create(EVENTS.drop("ts"), goals={"latency": "max"}).show(tab="timeline", stretch="8000..10000")
    press(page, "Better")
    expect(page.locator(".cause").first).to_contain_text("build = v7 got better")
