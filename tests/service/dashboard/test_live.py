"""The URL, polling, tokens, and a service that refuses or goes away."""

from itertools import permutations

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.streams import Stream, checkouts, poll_now, press, settle, view_of
from tests.service.running import Running


def test_the_url_holds_the_view_through_reload_back_and_forward(stream, page):
    stream.create(checkouts())
    page.goto(stream.service.url)
    page.get_by_label("Stream", exact=True).select_option(stream.name)
    press(page, "Worst")
    page.get_by_label("Window").select_option("1000")
    page.reload()
    heading = page.locator(".treatments-head")
    expect(heading).to_contain_text("worst outcomesAmong 1,000 of 3,000 events")
    page.go_back()
    expect(heading).to_contain_text("worst outcomesAmong all")
    expect(page.get_by_label("Window")).to_have_value("")
    page.go_back()
    expect(heading).to_contain_text("best outcomes")
    page.go_forward()
    expect(page.get_by_role("button", name="Worst")).to_have_attribute("aria-pressed", "true")
    assert view_of(page) == {"stream": [stream.name], "toward": ["worst"]}


def test_the_keyboard_alone_opens_a_treatment(stream, page):
    stream.create(checkouts()).show()
    for _ in range(20):
        if not page.locator(".treatment-row:focus").count():
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".treatment-row:focus")).to_have_attribute("aria-expanded", "true")
    page.keyboard.press("Space")
    expect(page.locator(".detail")).to_have_count(0)


def test_an_update_that_reorders_the_list_keeps_focus_scroll_and_selection(stream, page):
    page.set_viewport_size({"width": 1200, "height": 500})
    stream.create(checkouts()).show(toward="worst", open="region = eu")
    page.get_by_role("button", name="Watch").focus()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('.detail code'))")
    assert page.evaluate("scrollY") > 0
    before = page.locator(":focus").bounding_box()["y"]

    stream.post(checkouts(seed=1).with_columns(pl.col("latency") + 500 * (pl.col("build") == "v7")))
    expect(page.locator(".treatment-row").first).to_contain_text("build = v7")  # by the page's own timer
    expect(page.locator(":focus")).to_have_text("Watch")
    assert page.evaluate("getSelection().toString()") == "\"region\" = 'eu'"
    assert abs(page.locator(":focus").bounding_box()["y"] - before) < 30


def test_any_reordering_leaves_the_focused_row_in_focus(service, page):
    orders = ["".join(order) for order in permutations("abcd")]
    reorder = """async (orders) => {
        const { h, patch } = await import("./static/dom.js");
        const list = document.body.appendChild(h("div"));
        const draw = (order) => patch(list, [...order].map((key) => h("button", { "data-key": key }, key)));
        return orders.map((order) => {
            draw("abxc");
            list.children[1].focus();
            draw(order);
            return [list.textContent, document.activeElement.textContent];
        });
    }"""
    page.goto(service.url)
    assert page.evaluate(reorder, orders) == [[order, "b"] for order in orders]


def test_an_open_treatment_stays_when_it_leaves_the_list(stream, page):
    stream.create(checkouts()).show(toward="worst", window="3000", open="region = eu")
    stream.post(checkouts().with_columns(pl.col("region").replace("eu", "uk")))
    poll_now(page)
    expect(page.locator(".treatment-row[aria-expanded=true]")).to_contain_text("dropped")


def test_polling_revalidates_and_rests_while_the_tab_is_hidden(stream, page):
    page.clock.install(time=0)
    page.clock.pause_at(3600)  # so that no poll is under way when the clock is moved
    stream.create(checkouts()).show()
    with page.expect_response(lambda response: "/treatments" in response.url) as polled:
        page.clock.run_for(2000)
    assert polled.value.status == 304

    hide = "(hidden) => Object.defineProperty(document, 'hidden', { value: hidden, configurable: true })"
    page.evaluate(hide, True)
    poll_now(page)
    page.evaluate("const send = fetch; window.calls = 0; window.fetch = (...all) => (calls++, send(...all)); null")
    stream.post(checkouts(100))
    page.clock.run_for(600_000)
    assert page.evaluate("calls") == 0
    page.evaluate(hide, False)
    poll_now(page)
    expect(page.locator(".stats")).to_contain_text("3,100")


def test_a_typing_mistake_is_explained_in_its_form(stream, page):
    stream.create(checkouts()).show()
    page.get_by_label("Window").select_option("other")
    page.get_by_label("The latest").fill("soon")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("such as 90 minutes or 30 days")
    expect(page.get_by_label("The latest")).to_be_focused()
    page.get_by_label("The latest").fill("500")
    page.keyboard.press("Enter")
    expect(page.locator(".treatments-head")).to_contain_text("500 of 3,000")


@pytest.mark.parametrize(
    ("typed", "window"), [("30 days", "30d"), ("1 Hour 30 min", "1h30m"), ("2,000 events", "2000")]
)
def test_a_window_may_be_typed_in_words(stream, page, typed, window):
    stream.create(checkouts(200)).show()
    page.get_by_label("Window").select_option("other")
    page.get_by_label("The latest").fill(typed)
    press(page, "Show")
    expect(page.get_by_label("Window", exact=True)).to_have_value(window)


def test_the_focus_stays_near_a_removed_chip(stream, page):
    stream.create(checkouts(200)).show(exclude=["size", "build"])
    page.get_by_label("Remove: without size").press("Enter")
    expect(page.get_by_label("Remove: without build")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="+ Drill in")).to_be_focused()


def test_a_refused_or_empty_view_offers_the_way_out(stream, page):
    stream.create(checkouts())
    for view, said in [
        ({"exclude": "regoin"}, "did you mean 'region'"),
        ({"given": "region = mars"}, "No events match"),
    ]:
        stream.show(**view)
        expect(page.locator(".blank")).to_contain_text(said)
        press(page, "Clear window and filters")
        expect(page.locator(".treatment-row").first).to_be_visible()


def test_the_last_answers_stay_while_the_service_is_away(stream, page):
    stream.create(checkouts()).show()
    page.context.set_offline(True)
    poll_now(page)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.locator(".treatment-row").first).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_tokens_are_asked_for_when_needed_and_never_reach_a_url(tmp_path, page):
    def enter(token):
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")

    urls = []
    page.on("request", lambda request: urls.append(request.url))
    with Running(tmp_path / "data", write_token="secret-w", read_token="secret-r") as service:
        service.http.headers["Authorization"] = "Bearer secret-w"
        stream = Stream(service, page, "locked").create(checkouts())
        page.goto(f"{service.url}/?stream=locked&toward=worst&open=region+%3D+eu")
        press(page, "Enter token")
        enter("secret-x")
        expect(page.locator(".problem")).to_contain_text("does not accept")
        enter("secret-r")
        settle(page)
        page.reload()
        expect(page.get_by_role("button", name="Read-only")).to_be_visible()
        press(page, "Watch")
        expect(page.get_by_role("dialog")).to_contain_text("needs the write token")
        enter("secret-r")
        expect(page.locator(".problem")).to_contain_text("can only read")
        enter("secret-w")
        expect(page.get_by_role("button", name="See its watch")).to_be_visible()
        assert len(stream.get("/watches")) == 1
        assert "secret" not in " ".join(
            [*urls, page.url, page.content(), page.evaluate("JSON.stringify(localStorage)")]
        )
        press(page, "Token")
        enter("")
        expect(page.get_by_role("heading", name="This service needs a token")).to_be_visible()
        expect(page.locator("#app")).not_to_contain_text("locked")
