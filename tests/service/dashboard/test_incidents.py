"""An incident on the page, from its opening to its end, against a real detector."""

import pytest
from playwright.sync_api import expect

from tests.incidents.traffic import START
from tests.service.dashboard.streams import PHONE, Stream, fits_the_screen, poll_now, press
from tests.service.incidents.test_alerting import break_shard, send
from tests.service.running import Running


def test_an_open_incident_is_seen_first_and_a_resolved_one_stays_on_the_timeline(tmp_path, page):
    page.set_viewport_size(PHONE)
    with Running(tmp_path / "data", check_share=1) as service:
        [incident] = break_shard(service, START)
        for number in range(20):
            Stream(service, page, f"calm-{number}").create()
        page.goto(service.url)
        page.get_by_role("link", name="Open incident in api").click()
        for tab in ("Stream", "Treatments"):
            page.get_by_role("link", name=tab, exact=True).click()
            page.evaluate("scrollTo(0, 0)")
            expect(page.get_by_role("heading", name=incident["text"])).to_be_in_viewport(ratio=1)
        cause, listed = page.locator(".incident .cause").first, Stream(service, page, "api").get("/incidents")[0]
        expect(cause).to_contain_text("shard = s3 got worse")
        shown = [float(text.rstrip("%")) / 100 for text in cause.locator(".figure").all_text_contents()]
        assert shown == pytest.approx([listed["causes"][0][side]["mean"] for side in ("before", "after")], abs=1e-3)
        assert fits_the_screen(page)

        press(page, "Show on the timeline")
        expect(page.locator(".causes .cause").first).to_contain_text("shard = s3")
        expect(page.locator(".outcome .band.bad")).to_have_count(1)

        send(service, 4500, 2000, START)
        poll_now(page)
        expect(page.locator(".past")).to_contain_text("1 resolved incident")
        expect(page.locator(".incident")).to_have_count(0)
