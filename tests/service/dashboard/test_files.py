"""Creating streams and uploading files. The oracle is the same file, posted to the service whole."""

import gzip
import io
import re
import zipfile

import cramjam
import openpyxl
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.streams import Stream, checkouts, hold, poll_now, press, settle
from tests.service.running import Running
from tests.service.samples import until

EVENTS = checkouts(400)
COLUMNS = EVENTS.columns


def parquet(events):
    events.write_parquet(saved := io.BytesIO())
    return saved.getvalue()


def workbook(events):
    book = openpyxl.Workbook()
    for row in [events.columns, *events.rows()]:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def zipped(events):
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("events.csv", events.write_csv())
    return saved.getvalue()


def logfmt(events):
    return "".join(" ".join(f"{key}={value}" for key, value in row.items()) + "\n" for row in events.to_dicts())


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
    expect(page.locator(".reading")).not_to_contain_text("Reading")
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
    "logfmt": (logfmt(EVENTS).encode(), COLUMNS),
    "w3c": (f"#Version: 1.0\n#Fields: {EVENTS.write_csv(separator=' ')}".encode(), COLUMNS),
    "parquet": (parquet(EVENTS), COLUMNS),
    "xlsx": (workbook(EVENTS), COLUMNS),
    "zip": (zipped(EVENTS), COLUMNS),
    "zstd": (bytes(cramjam.zstd.compress(EVENTS.write_csv().encode())), COLUMNS),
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
    "logfmt": lambda: logfmt(large("x")),
    "ndjson": lambda: large('a "b",\n').write_ndjson(),
}


@pytest.mark.parametrize("kind", LARGE)
def test_a_large_file_is_cut_between_rows(stream, page, tmp_path, kind):
    content, posts = LARGE[kind]().encode(), []
    page.on("request", lambda request: "/staged/" in request.url and posts.append(request))
    choose(stream, tmp_path, content)
    press(page, "Upload")
    expect(page.get_by_role("status")).to_have_text("Learned 16,000 events.")
    assert len(posts) > 2
    assert_learned_as_if_whole(stream, content)


@pytest.mark.parametrize("first", [0, 15_000])
def test_a_long_stretch_without_the_goal_is_counted_with_examples(stream, page, tmp_path, first):
    events = large("x").with_columns(
        latency=pl.when(pl.int_range(pl.len()).is_between(first, first + 999)).then("latency")
    )
    choose(stream, tmp_path, events.write_csv().encode())
    press(page, "Upload")
    expect(page.get_by_role("status")).to_have_text("Learned 1,000 events, and skipped 15,000 rows.")
    page.get_by_role("link", name="15,000 skipped rows").click()
    page.reload()
    expect(page.locator(".skipped")).to_contain_text(f"In {stream.name}.csv: row {1 if first else 1001:,}")


def give_up(page, call, way):
    """Press Upload, and cancel or reload once the service has answered the call whose address matches."""
    let_go = hold(page, call)
    with page.expect_response(re.compile(call)):
        press(page, "Upload")
    if way == "cancel":
        press(page, "Cancel")
        let_go()
        expect(page.get_by_role("status")).to_contain_text("Cancelled.")
    else:
        page.reload()


@pytest.mark.parametrize("way", ["cancel", "reload"])
def test_an_upload_that_is_given_up_leaves_no_stream(stream, page, tmp_path, way):
    page.on("dialog", lambda warning: warning.accept())
    choose(stream, tmp_path, SMALL["csv"][0])
    give_up(page, "/staged$", way)  # so all of it has been learned
    if way == "cancel":
        expect(page.get_by_role("status")).to_have_text("Cancelled. Nothing was added.")
    until(lambda: stream.service.http.get(stream.path).status_code == 404)


def add_to(stream, tmp_path, content):
    stream.page.on("dialog", lambda warning: warning.accept())
    stream.create(EVENTS, goals={"latency": "min"}).show()
    choose(stream, tmp_path, content, goal=None)
    stream.page.get_by_label("Learn into").select_option(stream.name)


def give_up_at(page, part, way):
    """Give an upload up once the service has read that part."""
    give_up(page, f"/staged/.*-{part}$", way)
    settle(page)


@pytest.mark.parametrize("way", ["cancel", "reload"])
@pytest.mark.parametrize("parts", [1, 3])
def test_an_upload_that_is_given_up_adds_nothing_to_an_existing_stream(stream, page, tmp_path, way, parts):
    add_to(stream, tmp_path, (EVENTS if parts == 1 else large("x")).write_csv().encode())
    give_up_at(page, parts - 1, way)
    if way == "cancel":
        expect(page.get_by_role("status")).to_have_text("Cancelled. Nothing was added.")
    assert stream.get()["events"] == 400
    expect(page.get_by_text("did not finish")).to_have_count(0)


@pytest.mark.parametrize("way", ["cancel", "reload"])
def test_a_file_too_large_to_hold_back_says_exactly_what_it_added(tmp_path, page, way):
    notes = pl.int_range(pl.len()).cast(str).str.zfill(900)  # all different, so the columns are as large as the file
    with Running(tmp_path / "data", max_body_mb=8, max_in_flight_mb=16, check_share=0) as service:
        stream = Stream(service, page, "big")
        add_to(stream, tmp_path, large("x").with_columns(note="n" + notes).write_csv().encode())
        give_up_at(page, 1, way)
        added = stream.get()["events"] - 400
        assert 0 < added < 8000
        expect(page.get_by_text("did not finish")).to_have_text(
            f"The upload of big.csv did not finish. The file's first {added:,} events were added."
        )
        press(page, "Dismiss")
        expect(page.get_by_text("did not finish")).to_have_count(0)


def test_cancel_is_taken_away_once_an_existing_stream_is_told_to_learn(stream, page, tmp_path):
    add_to(stream, tmp_path, SMALL["csv"][0])
    let_go = hold(page, "/staged$")
    press(page, "Upload")
    expect(page.get_by_role("button", name="Cancel")).to_be_disabled()
    let_go()
    expect(page.locator(".stats")).to_contain_text("800")


def test_a_typed_goal_finds_the_columns_inside_an_envelope(stream, page, tmp_path):
    choose(stream, tmp_path, f'{{"page": 1, "data": {EVENTS.write_json()}}}'.encode())
    page.get_by_label("Goal field").blur()
    expect(page.locator(".column")).to_have_text(COLUMNS)


def test_columns_are_left_out_and_typed_in_the_form(stream, page, tmp_path):
    choose(stream, tmp_path, EVENTS.with_row_index("customer id").write_csv().encode())
    page.get_by_text("Leave columns out").click()
    page.get_by_label("Read customer id as").select_option("leave out")
    page.get_by_label("Read size as").select_option("a category")
    press(page, "Upload")
    expect(page.get_by_role("status")).to_have_text("Learned 400 events.")
    types = {field["name"]: field["type"] for field in stream.get()["fields"]}
    assert types == dict.fromkeys(["region", "build", "size", "status"], "category")


def test_a_mistyped_best_value_or_time_field_is_refused_until_it_is_right(stream, page, tmp_path):
    choose(stream, tmp_path, EVENTS.with_columns(at=pl.lit("2026-03-01T10:00:00Z")).write_csv().encode(), goal="status")
    for best, time, said in [
        ("okay", "at", "first rows have: .*ok"),
        ("ok", "att", "'?att'?.*\\bat\\b"),
        ("ok", "region", "time.*region|region.*time"),
    ]:
        page.get_by_label("Best value").fill(best)
        page.get_by_label("Time field").fill(time)
        press(page, "Upload")
        expect(page.locator(".problem")).to_contain_text(re.compile(said))
        assert stream.service.http.get(stream.path).status_code == 404
    page.get_by_label("Time field").fill("at")
    press(page, "Upload")
    expect(page.get_by_role("status")).to_have_text("Learned 400 events.")


def test_numbers_and_dates_in_doubt_are_settled_in_the_form(stream, page, tmp_path):
    choose(stream, tmp_path, b"at\tlatency\n03/04/2026\t1,250\n05/04/2026\t2,750\n")
    expect(page.locator(".column")).to_have_text(["at", "latency"])
    page.get_by_label("Time field").fill("at")
    page.get_by_text("Numbers and dates").click()
    for said, setting, choice in [("day or its month", "Order of dates", "true"), ("comma", "Decimal mark", ",")]:
        press(page, "Upload")
        expect(page.locator(".problem")).to_contain_text(re.compile(f"{said}.*under “Numbers and dates”"))
        page.get_by_label(setting).select_option(choice)
    press(page, "Upload")
    expect(page.get_by_role("status")).to_have_text("Learned 2 events.")
    assert stream.get()["outcomes"][0]["mean"] == 2
    assert stream.get("/treatments", window="30d")["window"]["start"].startswith("2026-04-03")


def test_an_interrupted_upload_goes_on_and_counts_nothing_twice(stream, page, tmp_path):
    choose(stream, tmp_path, large("x").write_csv().encode())
    page.evaluate("""() => {
        const send = fetch;
        let posts = 0;
        window.fetch = async (path, options) => {
            const reply = await send(path, options);
            const lost = path.endsWith("/staged") && ++posts >= 2 && posts <= 5;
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
        expect(page.locator(".reading")).to_contain_text("Save it as CSV or NDJSON")
        press(page, "Upload")
        expect(page.locator(".problem")).to_contain_text("Save it as CSV or NDJSON")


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
