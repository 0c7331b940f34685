"""The list of treatments and the detail of one, against what the API says."""

import re

import duckdb
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.streams import PHONE, START, checkouts, hold, press, release, settle, view_of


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
    ("text", "names", "values"),
    [
        ("-5 <= size < 9.5 and region in (a, b) and build != v7", "size region build", "-5 9.5 a b v7"),
        ("size <= 5 and region not in (a, b) and build is missing", "size region build", "5 a b"),
        ("flags has has and not (error is not missing and has = 1)", "flags error has", "has 1"),
        ("Mon <= ts.weekday <= Fri and ts.date >= 2026-03-01", "ts.weekday ts.date", "Mon Fri 2026-03-01"),
        ('"a,b" = "and" and took > 1.5s', '"a,b" took', '"and" 1.5s'),
    ],
)
def test_conditions_are_the_services_text_with_names_and_values_told_apart(service, page, text, names, values):
    page.goto(service.url)
    page.evaluate(
        """async (text) => {
            const [{ h }, { conditionsInWords }] = [await import("./static/dom.js"), await import("./static/words.js")];
            document.body.append(h("p.tried", conditionsInWords(text)));
        }""",
        text,
    )
    expect(page.locator(".tried")).to_have_text(text)
    expect(page.locator(".tried .name")).to_have_text(names.split())
    expect(page.locator(".tried .value")).to_have_text(values.split())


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
    expect(page.locator(".causes")).to_contain_text("this stream keeps none")


@pytest.mark.parametrize(("offset", "unit"), [(1e6, 1e-3), (0, 1e-9), (0, 1e15)])
def test_a_mean_can_be_told_from_its_baseline_at_any_size(stream, page, offset, unit):
    stream.create(checkouts().with_columns(offset + unit * pl.col("latency"))).show(toward="worst")
    outcome = stream.get("/treatments", toward="worst")["treatments"][0]["outcomes"]["latency"]
    text = page.locator(".result").first.text_content().replace(",", "").replace("\u2212", "-")
    mean, baseline = map(float, text.split(" against "))
    assert mean - baseline == pytest.approx(outcome["mean"] - outcome["baseline"], rel=0.05, abs=0)


def test_each_row_and_the_list_say_how_much_they_explain_on_both_sides(stream, page):
    events = checkouts().with_columns(pl.col("latency") - 80 * (pl.col("build") == "v7"))
    stream.create(events).show(exclude="size")
    press(page, "Both")
    expect(page.locator(".treatments-head")).to_contain_text("the best and the worst outcomes")
    answer = stream.get("/treatments", toward="either", exclude="size")
    expect(page.locator(".treatments-head")).to_contain_text(f"they explain {answer['explained']:.0%} of the variance")
    expect(page.locator(".explains")).to_have_text([f"Explains {one['explains']:.0%}." for one in answer["treatments"]])
    page.locator(".treatment-row", has_text="build = v7").click()
    press(page, "Watch")
    expect(page.get_by_role("button", name="See its watch")).to_be_visible()
    assert stream.get("/watches")[0]["toward"] == "best"


def test_the_detail_has_alternatives_percentiles_and_the_worst_events(stream, page):
    events = checkouts().with_columns(zone=pl.col("region") + "-1")
    stream.create(events).show(toward="worst", exclude="size")
    page.locator(".treatment-row").first.click()
    expect(page.locator(".alternatives")).to_have_text(re.compile("Nearly the same events: (zone = eu-1|region = eu)"))
    slow = events.filter(region="eu")["latency"]
    median = float(re.search(r"p50 is ([\d.]+)", page.locator(".facts").text_content())[1])
    assert median == pytest.approx(slow.median(), abs=0.5)
    press(page, "Examples")
    expect(page.locator(".examples td:first-child")).to_have_text([f"{ms:g}" for ms in slow.sort(descending=True)[:5]])


def test_a_histogram_can_be_read_by_keyboard_and_labels_its_open_ends(stream, page):
    stream.create(checkouts()).show(toward="worst", open="region = eu")
    bins = stream.get("/treatments", toward="worst")["goals"]["latency"]["bins"]
    labels = page.locator(".columns .tick").all_text_contents()
    assert (labels[1], labels[-1]) == (bins[0], bins[-1].replace(">=", "≥"))
    page.get_by_text("As a table").press("Enter")
    expect(page.locator(".spread td:first-child:visible")).to_have_text(bins)


@pytest.mark.parametrize(("window", "time_field"), [("", "ts"), ("5m", "ts"), ("3000", "ts"), ("3000", None)])
def test_the_copied_sql_selects_the_rows_events_or_says_what_it_lacks(stream, page, window, time_field):
    events = release()
    stream.create(events, goals={"latency": "min"}, time_field=time_field)
    stream.show(toward="worst", given="size < 200", window=window, exclude="ts")
    page.locator(".treatment-row").first.click()
    covered = int(re.search(r"It covers ([\d,]+)", page.locator(".facts").text_content())[1].replace(",", ""))
    sql = page.locator(".detail code").text_content()
    assert ("/* It leaves out the window" in sql) == (page.locator(".caveat").count() == 1) == (not time_field)
    rows = events if time_field else events[-3000:]
    assert len(duckdb.from_arrow(rows.to_arrow()).filter(sql).fetchall()) == covered


def test_a_slow_reply_leaves_no_row_of_the_last_question_to_click(stream, page):
    stream.create(checkouts()).show()
    let_go = hold(page, "/treatments")
    press(page, "Worst")
    expect(page.locator(".treatment-row")).to_have_count(0)
    let_go()
    page.locator(".treatment-row").first.click()
    expect(page.locator(".treatment-row").first).to_contain_text("region = eu is associated with higher")
    expect(page.locator(".treatments")).not_to_contain_text("dropped")


def test_a_linked_treatment_is_scrolled_into_view(stream, page):
    page.set_viewport_size({"width": 1200, "height": 400})
    stream.create(checkouts(20_000))
    stream.show(toward="worst", open=stream.get("/treatments", toward="worst")["treatments"][-1]["text"])
    expect(page.locator(".treatment-row[aria-expanded=true]")).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("scrollY") > 0


def test_five_leaks_leave_the_answer_on_a_phones_first_screen(stream, page):
    page.set_viewport_size(PHONE)
    leaks = {f"billed_amount_{n}": pl.col("latency") * n for n in range(2, 7)}
    stream.create(checkouts().with_columns(**leaks)).show()
    expect(page.locator(".notice")).to_contain_text("5 possible leaks")
    expect(page.locator(".page")).not_to_contain_text("exclude=")
    expect(page.locator(".treatment-row .conditions").first).to_be_in_viewport(ratio=1)
    press(page, "Exclude all")
    assert view_of(page)["exclude"] == list(leaks)


def test_a_double_click_acts_once(stream, page):
    stream.create(checkouts()).show(toward="worst", exclude=["size", "build"])
    page.get_by_label("Remove: without size").dblclick()
    assert view_of(page)["exclude"] == ["build"]
    page.locator(".treatment-row").first.dblclick()
    expect(page.locator(".detail")).to_have_count(1)


def test_weekdays_read_as_days_and_can_be_watched(stream, page):
    events = checkouts().with_columns(ts=START + 3_600_000 * pl.int_range(pl.len()))
    midweek = pl.from_epoch("ts", "ms").dt.weekday().is_between(2, 4)
    stream.create(events.with_columns(pl.col("latency") + 200 * midweek), goals={"latency": "min"}, time_field="ts")
    stream.show(toward="worst")
    expect(page.locator(".conditions").first).to_have_text("Tue <= ts.weekday <= Thu")
    page.locator(".treatment-row").first.click()
    press(page, "Watch")
    expect(page.get_by_role("button", name="See its watch")).to_be_visible()
    page.reload()
    press(page, "See its watch")
    expect(page.locator(".watch .conditions")).to_contain_text("Tue <= ts.weekday <= Thu")
