import csv
import io
import re
from pathlib import Path

import pandas as pd
import pytest

from streamtar import TreatmentLearner
from tests.service.cli.support import requests

WORST = "--minimize ms --toward worst"


def test_the_table_shows_a_recount(cli, table):
    heading, _, _, baseline, first, *_ = cli("learn requests.csv", WORST).out.splitlines()
    slow = table[table.host == "b"]
    assert heading == "Conditions associated with higher ms, in 3,000 events"
    assert baseline.split()[-2] == "3,000"
    assert float(baseline.split()[-1]) == pytest.approx(table.ms.mean(), abs=0.5)
    rank, *text, share, count, _, mean, low, _, high, change = first.split()
    assert (rank, " ".join(text[:3]), share, count) == ("1", "host = b", f"{len(slow) / 3000:.1%}", str(len(slow)))
    assert float(low) < slow.ms.mean() < float(high)
    assert (float(mean), float(change)) == pytest.approx((slow.ms.mean(), slow.ms.mean() - table.ms.mean()), abs=0.5)


@pytest.mark.parametrize("layout", ["json", "rows", "csv"])
@pytest.mark.parametrize(("command", "path"), [("learn", "treatments"), ("ranges", "ranges"), ("contrast", "contrast")])
def test_output_is_the_services_reply(cli, table, service, command, path, layout):
    stream = f"/v1/streams/same-{path}-{layout}"
    service.http.put(stream, json={"goals": {"ms": "min"}, "time_field": "ts"})
    service.http.post(f"{stream}/events", content=Path("requests.csv").read_bytes())
    reply = service.http.get(f"{stream}/{path}", params={"format": layout, "window": 1000, "exclude": "size"})
    flags = f"--minimize ms --time-field ts --format {layout} --window 1000 --exclude size"
    assert cli(command, "requests.csv", flags).out.rstrip() == reply.raise_for_status().text.rstrip()


def test_globs_and_formats_mix_and_no_file_counts_twice(cli, table):
    table[:1000].to_parquet("part-1.parquet")
    table[1000:2000].to_json("part-2.ndjson", orient="records", lines=True)
    table[2000:].to_csv("part-3.csv.gz", index=False)
    whole = cli("learn requests.csv --json --top 1", WORST).json()
    assert cli("learn part-* --json --top 1 ./part-2.ndjson", WORST).json() == whole


def test_skipped_rows_are_told_apart_from_the_answer(cli):
    Path("rows.csv").write_text("x,ms\n1,5\n2,slow\n3,\n4,6\n5,\n")
    done = cli("learn rows.csv --minimize ms --json")
    assert done.json()["events"] == 2
    assert done.err.splitlines() == [
        "Skipped 2 rows: goal 'ms' is missing (first: row 3 of rows.csv)",
        "Skipped 1 row: goal 'ms' is not a number (first: row 2 of rows.csv; it is 'slow')",
    ]


def test_another_charset_is_named(cli):
    Path("old.csv").write_bytes("city,ms\nZürich,5\nBern,6\n".encode("cp1252"))
    assert "--charset" in cli("learn old.csv --minimize ms").err
    assert "Zürich" in cli("ranges old.csv --minimize ms --charset cp1252").out


def test_noise_is_tentative(cli, table):
    out = cli("learn requests.csv --minimize ms --ignore host").out
    assert out.startswith("Nothing is clearly associated with lower ms in 3,000 events. These are tentative")
    assert re.search(r"^ ?1 .*size", out, re.MULTILINE)


@pytest.mark.parametrize("command", ["learn", "ranges", "describe"])
def test_data_stays_text(cli, table, command):
    odd = table.rename(columns={"host": "[red]host[/]\x1b[2J"}).replace("b", ":smile:\x9b31m\u202e[/b]")
    odd.to_csv("odd.csv", index=False)
    out = cli(command, "odd.csv --minimize ms").out
    assert "[red]host[/]\\u001b[2J" in out
    assert command == "describe" or ":smile:\\u009b31m\\u202e[/b]" in out
    assert not set(out) & set("\x1b\x9b\u202e")


def test_moot_marks_apply_only_without_a_goal(cli, table):
    table.rename(columns={"ms": "Ms-", "size": "Size+", "ts": "tsX"}).to_csv("moot.csv", index=False)
    assert {name: goal["better"] for name, goal in cli("learn moot.csv --json").json()["goals"].items()} == {
        "Ms-": "lower",
        "Size+": "higher",
    }
    assert [field["name"] for field in cli("describe moot.csv --json").json()["fields"]] == ["host"]
    assert list(cli("learn moot.csv --json --maximize Ms-").json()["goals"]) == ["Ms-"]


def test_flags_spell_every_kind_of_setting(cli, table):
    flags = "--minimize ms --bounds ms=-5,120 --best size=7 --types ts=category --sample-size 99 --pseudocount auto"
    cli("learn requests.csv --save saved", flags, ["--order", 'host=b, a, "c", d'])
    goals = {"ms": {"direction": "min", "bounds": [-5, 120]}, "size": {"best": "7"}, "host": {"classes": list("bacd")}}
    wanted = TreatmentLearner(goals, types={"ts": "category"}, sample_size=99, pseudocount="auto")
    assert TreatmentLearner.from_bytes(Path("saved").read_bytes()).settings == wanted.settings


def test_summaries_resume_and_merge(cli, table):
    table[:1700].to_csv("a.csv", index=False)
    table[1700:].to_csv("b.csv", index=False)
    for part in "ab":
        cli(f"learn {part}.csv --minimize ms --time-field ts --save {part}.streamtar")
    whole, merged = (
        pd.read_csv(io.StringIO(cli("ranges --format csv", files).out))
        for files in ("requests.csv --minimize ms --time-field ts", "*.streamtar")
    )
    pd.testing.assert_frame_equal(merged, whole)
    assert "merged summaries" in cli("learn *.streamtar --window 100", status=1).err
    assert "its goals" in cli("learn a.streamtar requests.csv --maximize ms", status=1).err

    cli("learn a.streamtar b.csv --save a.streamtar")
    resumed = cli("learn a.streamtar --json --window 2000").json()
    assert resumed == cli("learn requests.csv --minimize ms --time-field ts --json --window 2000").json()


def test_a_bad_summary_is_refused_by_name(cli, table):
    cli("learn requests.csv --minimize ms --save low")
    cli("learn requests.csv --maximize ms --save high")
    assert "high: cannot merge: goals" in cli("learn low high", status=1).err
    Path("cut").write_bytes(Path("low").read_bytes()[:-9])
    assert "cut: the bytes are damaged" in cli("learn cut", status=1).err


def test_a_moved_cause_is_a_drift_a_contrast_and_a_stale_treatment(cli):
    events = requests(40_000).assign(build="v6")
    late = events.index >= 32_000
    events.loc[late, "ms"] += 50 * ((events.host[late] == "c") * 1 - (events.host[late] == "b"))
    events.loc[late & (events.index % 2 == 0), "build"] = "v7"
    events.drop(columns="ts").to_parquet("moved.parquet")
    source = "moved.parquet --minimize ms"
    assert 32_000 <= cli("drifts --json", source).json()[0]["event"] < 35_000
    assert re.search(r"^ +3[2-4],\d{3} ", cli("drifts", source).out, re.MULTILINE)
    assert re.search(r"1 +build (= v7|!= v6) ", cli("contrast --window 8000", source).out)
    assert "host = b [stale]" in cli("learn --toward worst", source).out
    assert cli("learn --toward worst --window regime --json", source).json()["treatments"][0]["text"] == "host = c"


def test_tar3_files_show_histograms_before_and_after(cli):
    Path("golf.names").write_text("none, some, lots.\nsky: sunny, rain.\nwind: continuous.\n")
    rows = [("sunny", 1, "lots")] * 3 + [("sunny", 1, "some")] + [("rain", 1, "none")] * 4
    Path("golf.data").write_text("".join(f"{sky},{wind},{play}\n" for sky, wind, play in rows))
    out = cli("learn golf.names --step 3").out
    shares = {line[:8].strip(): re.findall(r"\d+%", line) for line in out.splitlines()}
    assert (shares["before"], shares["after #1"]) == (["50%", "12%", "38%"], ["0%", "25%", "75%"])
    [first, *_] = csv.DictReader(io.StringIO(cli("learn golf.names --method tar3 --format csv").out))
    assert first["text"] == "sky = sunny"
    assert "its own goal" in cli("learn golf.names --minimize wind", status=2).err


def test_events_without_a_time_are_counted(cli, table):
    assert "did you mean 'ts'?" in cli("learn requests.csv --minimize ms --time-field tss", status=1).err
    assert not cli("learn requests.csv --minimize ms --time-field ts").err
    table.assign(ts=table["ts"].where(table.index >= 7)).to_csv("requests.csv", index=False)
    assert cli("learn requests.csv --minimize ms --time-field ts").err.endswith("absent or unreadable: 7\n")


def test_a_best_value_that_never_occurs_is_pointed_out(cli, table):
    assert cli("learn requests.csv --best host=z").err.startswith("No event has host = z;")
    assert not cli("learn requests.csv --best host=b").err
