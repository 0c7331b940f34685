"""The main flows in Firefox. Playwright cannot drive a distribution's build, so Marionette does."""

import socket
import warnings
from uuid import uuid4

import pytest

from tests.programs import program
from tests.service.dashboard.streams import Stream, release
from tests.service.running import PATIENCE
from tests.service.samples import until

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it imports telnetlib
    from marionette_driver import By, Wait, errors, keys
    from marionette_driver.marionette import Marionette

pytestmark = pytest.mark.filterwarnings("ignore:unclosed:ResourceWarning")  # Marionette's, while it waits for Firefox

EVENTS = release()
FIND = """const [selector, text] = arguments;
return [...document.querySelectorAll(selector)].findLast((node) => node.textContent.includes(text));"""
# A bare `fetch =` would change only Marionette's sandbox, and not the page.
HOLD_POSTS = """const send = window.fetch.bind(window);
const hold = () => new Promise(() => document.body.classList.add("holding"));
window.fetch = (to, how) => (how.method === "POST" ? hold() : send(to, how));"""
OFFLINE = {"network.dns.disabled": True}


class Tab:
    """Firefox's one tab. Every look-up waits for its element."""

    def __init__(self, driver):
        self.driver = driver

    def find(self, selector, text=""):
        wait = Wait(self.driver, PATIENCE, ignored_exceptions=errors.StaleElementException)
        return wait.until(lambda _: self.driver.execute_script(FIND, [selector, text]), message=f"{selector}: {text}")

    def press(self, name):
        self.find("button", name).click()

    def upload(self, url, path):
        self.driver.navigate(url)
        self.find(".welcome")
        # Marionette cannot answer a file dialog, so the page's input is put where it can be typed in.
        self.run("HTMLInputElement.prototype.click = function () { document.body.append(this); }")
        self.press("Choose a file")
        self.find("input[type=file]").send_keys(str(path))
        self.find(".column", "latency").click()

    def run(self, script):
        return self.driver.execute_script(script, sandbox=None)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    home = tmp_path_factory.mktemp("firefox")
    driver = Marionette(
        bin=program("firefox-esr"),
        port=port,
        headless=True,
        prefs=OFFLINE,
        workspace=str(home),
        gecko_log=str(home / "log"),
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1200, height=1000)
        yield Tab(driver)
    finally:
        driver.cleanup()


@pytest.fixture
def stream(service):
    return Stream(service, None, uuid4().hex)


def test_a_file_is_uploaded_and_a_treatment_opened_drilled_into_and_watched(tab, stream, tmp_path):
    path = tmp_path / f"{stream.name}.csv.gz"
    EVENTS.drop("ts").write_csv(path, compression="gzip")
    tab.upload(stream.service.url, path)
    tab.press("Upload")
    tab.find("#toast", "Learned 10,000 events.")
    tab.press("Worst")
    tab.find(".treatments-head", "worst outcomes")
    tab.driver.find_element(By.CSS_SELECTOR, ".treatment-row").click()
    tab.press("Examples")
    tab.find(".examples td", f"{EVENTS.filter(region='eu')['latency'].max():g}")
    tab.press("Watch")
    tab.find("button", "See its watch")
    tab.press("Drill in")
    tab.find(".treatments-head", f"Among {len(EVENTS.filter(region='eu')):,} of 10,000 events")
    tab.find(".tabs a", "Attributes").click()
    tab.find(".attribute h3", "region")
    assert [watch["text"] for watch in stream.get("/watches")] == ["region = eu"]


def test_a_stretch_is_explained_by_pointer_and_by_keyboard(tab, stream):
    stream.create(EVENTS, goals={"latency": "min"}, time_field="ts")
    tab.driver.navigate(f"{stream.service.url}/?stream={stream.name}&tab=timeline")
    box = tab.find(".outcome .target").rect
    x, y = (lambda share: int(box["x"] + share * box["width"])), int(box["y"] + 50)
    mouse = tab.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(x(0.405), y).pointer_down().pointer_move(x(0.595), y).pointer_up().perform()
    tab.find(".moved", "From 2,000 events before to 2,000 events in it")
    typing = tab.driver.actions.sequence("key", "keyboard").send_keys(keys.Keys.END).key_down(keys.Keys.SHIFT)
    typing.send_keys(keys.Keys.PAGE_DOWN).key_up(keys.Keys.SHIFT).send_keys(keys.Keys.ENTER).perform()
    tab.find(".moved", "to 1,100 events in it")
    tab.find(".causes .cause", "build = v7 got worse")


def test_a_reload_during_an_upload_leaves_no_stream(tab, stream, tmp_path):
    EVENTS.write_csv(path := tmp_path / f"{stream.name}.csv")
    tab.upload(stream.service.url, path)
    tab.run(HOLD_POSTS)
    tab.press("Upload")
    tab.find("body.holding progress:not([hidden])")
    assert stream.get()["events"] == 0
    tab.driver.refresh()
    until(lambda: stream.service.http.get(stream.path).status_code == 404)
