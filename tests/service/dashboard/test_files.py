"""Creating streams and uploading files. The oracle is the same file, posted to the service whole."""

import gzip
import io

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.streams import Stream, checkouts, poll_now, press
from tests.service.running import Running

EVENTS = checkouts(400)
COLUMNS = EVENTS.columns


def parquet(events):
    events.write_parquet(saved := io.BytesIO())
    return saved.getvalue()


def large(note):
    """Over 14 MB, which is three parts."""
    return checkouts(16_000).with_columns(note=pl.lit(note * (900 // len(note))))


def choose(stream, tmp_path, content, goal="latency"):
    page, path = stream.page, tmp_path / f"{stream.name}.csv"
    path.write_bytes(content)
    if page.url == "about:blank":
        page.goto(stream.service.url)
    with page.expect_file_chooser() as chooser:
        press(page, "Upload")
    chooser.value.set_files(path)
    expect(page.get_by_role("dialog")).to_be_visible()
    if goal:
        page.get_by_label("Goal field").fill(goal)


def assert_learned_as_if_whole(stream, content):
    whole = Stream(stream.service, None, f"{stream.name}-whole")
    stream.service.http.post(f"{whole.path}/events?minimize=latency", content=content).raise_for_status()
    expect(stream.page.get_by_role("heading", level=1)).to_have_text(stream.name)
    assert stream.get() | {"name": whole.name} == whole.get()


SMALL = {
    "csv": (EVENTS.write_csv().encode(), COLUMNS),
    "european": (
        f"\ufeffMay; all shops\r\n\r\n{EVENTS.write_csv(separator=';', decimal_comma=True)}".encode(),
        COLUMNS,
    ),
    "utf-16": (EVENTS.write_csv(separator="\t").encode("utf-16"), COLUMNS),
    "gzip": (gzip.compress(EVENTS.write_csv(quote_style="always").encode()), COLUMNS),
    "array": (EVENTS.write_json().encode(), COLUMNS),
    "nested": (EVENTS.select("latency", at=pl.struct("region")).write_ndjson().encode(), ["latency", "at.region"]),
    "parquet": (parquet(EVENTS), []),
}


@pytest.mark.parametrize("kind", SMALL)
def test_a_file_offers_its_columns_and_is_learned(stream, page, tmp_path, kind):
    content, columns = SMALL[kind]
    choose(stream, tmp_path, content)
    assert page.locator(".column").all_text_contents() == columns
    press(page, "Upload")
    expect(page.get_by_role("status")).to_have_text("Learned 400 events.")
    assert_learned_as_if_whole(stream, content)


LARGE = {
    "quoted lines under a title": lambda: (
        "Report\r\n\r\n" + large('a "b", and then\n').write_csv(line_terminator="\r\n")
    ),
    "inch marks": lambda: large('5" disk "x ').write_csv(quote_style="never"),
    "ndjson": lambda: large('a "b",\n').write_ndjson(),
}


@pytest.mark.parametrize("kind", LARGE)
def test_a_large_file_is_cut_between_rows(stream, page, tmp_path, kind):
    content, posts = LARGE[kind]().encode(), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    choose(stream, tmp_path, content)
    press(page, "Upload")
    expect(page.get_by_role("status")).to_have_text("Learned 16,000 events.")
    assert len(posts) > 2
    assert_learned_as_if_whole(stream, content)


def test_a_long_stretch_without_the_goal_is_only_skipped(stream, page, tmp_path):
    events = large("x").with_columns(latency=pl.when(pl.int_range(pl.len()) >= 10_000).then("latency"))
    choose(stream, tmp_path, events.write_csv().encode())
    press(page, "Upload")
    expect(page.get_by_role("status")).to_contain_text("Learned 6,000 events, and skipped 10,00")


def test_an_interrupted_upload_goes_on_and_counts_nothing_twice(stream, page, tmp_path):
    choose(stream, tmp_path, large("x").write_csv().encode())
    page.evaluate("""() => {
        const send = fetch;
        let posts = 0;
        window.fetch = async (path, options) => {
            const reply = await send(path, options);
            const lost = options.method === "POST" && ++posts >= 2 && posts <= 5;
            return lost ? new Response("", { status: 503, headers: { "Retry-After": "0.01" } }) : reply;
        };
    }""")
    press(page, "Upload")
    expect(page.locator(".problem")).to_contain_text("none will count twice")
    press(page, "Upload")
    expect(page.get_by_role("status")).to_have_text("Learned 16,000 events.")
    assert stream.get()["events"] == 16_000


def test_a_refused_file_leaves_no_stream_and_can_be_sent_again(stream, page, tmp_path):
    choose(stream, tmp_path, parquet(EVENTS), goal="latncy")
    press(page, "Upload")
    expect(page.locator(".problem")).to_contain_text("did you mean 'latency'")
    assert stream.service.http.get(stream.path).status_code == 404
    page.get_by_label("Goal field").fill("latency")
    press(page, "Upload")
    expect(page.locator(".stats")).to_contain_text("400")


def test_a_file_past_the_limit_is_told_so(tmp_path, page):
    with Running(tmp_path / "data", max_body_mb=1) as service:
        choose(Stream(service, page, "big"), tmp_path, large("x").write_json().encode())
        press(page, "Upload")
        expect(page.locator(".problem")).to_contain_text("max_body_mb")


def test_a_file_joins_an_existing_stream_only_on_request(stream, page, tmp_path):
    stream.create(EVENTS, goals={"latency": "min"}).show()
    choose(stream, tmp_path, SMALL["csv"][0])
    expect(page.get_by_label("Stream name")).to_have_value(f"{stream.name}-2")
    page.get_by_label("Stream name").fill(stream.name)
    press(page, "Upload")
    expect(page.locator(".problem")).to_contain_text("already exists")
    assert stream.get()["events"] == 400
    page.get_by_label("Learn into").select_option(stream.name)
    press(page, "Upload")
    expect(page.locator(".stats")).to_contain_text("800")


def test_a_dropped_file_takes_several_goals(stream, page):
    page.goto(stream.service.url)
    expect(page.locator(".welcome")).to_be_visible()
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, [f"{stream.name}.csv", EVENTS.write_csv()])
    press(page, "latency")
    press(page, "+ Another goal")
    press(page, "status")
    page.get_by_label("Best value").last.fill("ok")
    press(page, "Upload")
    expect(page.locator(".treatment-row").first).to_be_visible()
    assert stream.get()["settings"]["goals"] == {"latency": "min", "status": {"best": "ok"}}


def test_an_empty_stream_waits_for_events(stream, page):
    page.goto(stream.service.url)
    press(page, "New empty stream")
    page.get_by_label("Stream name").fill(stream.name)
    page.get_by_label("Goal field").fill("latency")
    press(page, "Create")
    expect(page.locator(".blank")).to_contain_text(f"curl '{stream.service.url}{stream.path}/events'")
    stream.post(EVENTS)
    poll_now(page)
    expect(page.locator(".treatment-row").first).to_be_visible()
