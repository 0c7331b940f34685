"""Each kind of report in each format."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from streamtar.answers import layout
from streamtar.answers.rows import FlatTable, of_causes, of_changes, of_examples, of_ranges, of_treatments
from streamtar.answers.sheet import Sheet, figure, percent
from streamtar.core.goals import Goal, label_of
from streamtar.core.incidents import Incident
from streamtar.core.reports import Contrast, Description, Drift, Example, Lately, Range, WatchReport
from streamtar.engine.retirement import retired_note
from streamtar_service.cli.terminal import as_text
from streamtar_service.contract import to_json

Goals = Mapping[str, Goal]
PROSE = frozenset({0, 1})  # both columns of a sheet of fields and values
SIGNALS = {"mean": "the outcome's mean", "cause": "the top treatment's effect", "spread": "what it leaves unexplained"}


def render(kind: str, report: Any, goals: Mapping[str, Any], format: str) -> str | bytes:
    """A report in the chosen `--format`: text to read, or the very bytes that the service would send."""
    if format == "table":
        return as_text(SHEETS[kind](report, goals))
    if format == "json":
        return to_json(report)
    table = TABLES[kind](report, list(goals))
    return table.as_csv() if format == "csv" else table.as_json()


def _ranges(ranges: list[Range], goals: Goals) -> list[Sheet]:
    if not ranges:
        return [Sheet("There are no ranges.")]
    goals = {name: goals.get(name) or Goal(direction="min") for name in ranges[0].means}  # a question may choose one
    rows = [
        [
            found.text,
            f"{'' if found.exact else '~'}{found.count:,}",
            figure(found.up),
            figure(found.down),
            *(_mean(found.means.get(name), goal) for name, goal in goals.items()),
        ]
        for found in ranges
    ]
    notes = [layout.ESTIMATED] * any(not found.exact for found in ranges)
    columns = ["range", "events", "up", "down", *(_goal(name, goal) for name, goal in goals.items())]
    return [Sheet("The mean outcomes in each range", columns, rows, notes, frozenset({0}))]


def _examples(examples: list[Example], _: Goals) -> list[Sheet]:
    """A sheet for each event, since events are too wide for a line."""
    sheets = [
        Sheet(
            f"Event {rank}", ["field", "value"], [[name, label_of(value)] for name, value in event.items()], [], PROSE
        )
        for rank, event in enumerate(examples, 1)
    ]
    return sheets or [Sheet("No kept event meets the conditions.")]


def _drifts(drifts: list[Drift], _: Goals) -> list[Sheet]:
    rows = [
        [f"{d.event:,}", d.time or "", SIGNALS.get(d.signal, d.signal), d.treatment or "", d.new_treatment or ""]
        for d in drifts
    ]
    columns = ["after event", "time", "what moved", "top treatment until then", "new cause"]
    return [
        Sheet("Detected changes" if rows else "No change has been detected.", columns, rows, [], frozenset({2, 3, 4}))
    ]


def _incidents(incidents: list[Incident], _: Goals) -> list[Sheet]:
    rows = [[one.state, one.start, one.end or "", one.text] for one in incidents]
    heading = "Incidents" if rows else "There has been no incident."
    return [Sheet(heading, ["state", "start", "end", "what got worse"], rows, [], frozenset({3}))]


def _watches(watches: list[WatchReport], _: Goals) -> list[Sheet]:
    rows = [[w.label, w.toward, f"{w.count:,} of {w.events:,}", w.verdict, _lately(w.lately)] for w in watches]
    columns = ["treatment", "toward", "events", "since pinned", "lately"]
    return [Sheet("Watched treatments" if rows else "Nothing is watched.", columns, rows, [], frozenset({0, 1, 3, 4}))]


def _lately(lately: Lately | None) -> str:
    return f"{lately.verdict}, in the last {lately.events:,}" if lately else ""


def _contrast(contrast: Contrast, _: Goals) -> list[Sheet]:
    before, after = (f"{side.events:,} events{layout.stretch(side)}" for side in (contrast.before, contrast.after))
    headings = {
        "ok": "Conditions that are more common in the later window",
        "no_signal": "Nothing clearly sets the later window apart."
        + " These are tentative: chance could explain them." * bool(contrast.tentative),
        "empty": "One of the windows has no events.",
    }
    rows = [
        [str(c.rank), c.text, percent(c.share_before), percent(c.share_after), figure(c.ratio) or "new"]
        for c in contrast.changes or contrast.tentative
    ]
    columns, notes = ["#", "conditions", "earlier", "later", "ratio"], [f"earlier: {before}", f"later: {after}"]
    return [Sheet(headings[contrast.status], columns, rows, notes, frozenset({1}))]


def _description(seen: Description, goals: Goals) -> list[Sheet]:
    outcomes = [
        [_goal(o.name, goals[o.name]), _mean(o.mean, goals[o.name]), figure(o.low), figure(o.high), f"{o.clamped:,}"]
        for o in seen.outcomes
    ]
    fields = [
        [f.name, f.type, f"{f.missing:,}", f"{f.unreadable:,}", _distinct(f.distinct), f.unused or ""]
        for f in seen.fields
    ]
    return [
        Sheet(
            f"{seen.events:,} events learned, {seen.skipped:,} skipped",
            ["goal", "mean", "lowest", "highest", "out of bounds"],
            outcomes,
            [f"{count:,} skipped: {cause}" for cause, count in seen.problems.items()],
            frozenset({0}),
        ),
        Sheet(
            f"Fields: {len(fields):,}",
            ["field", "type", "missing", "unreadable", "distinct", "why it is unused"],
            fields,
            retired_note(seen.retired),
            prose=frozenset({0, 1, 5}),
        ),
    ]


def _distinct(count: int | None) -> str:
    return "many" if count is None else f"{count:,}"


def _goal(name: str, goal: Goal) -> str:
    return name if goal.direction else f"{name} = {goal.labels[-1]}"


def _mean(mean: float | None, goal: Goal) -> str:
    return figure(mean, abs(mean or 0) / 1000) if goal.is_number else percent(mean)


SHEETS: dict[str, Callable[[Any, Goals], list[Sheet]]] = {
    "treatments": lambda answer, _: layout.sheets_of(answer),
    "ranges": _ranges,
    "examples": _examples,
    "drifts": _drifts,
    "incidents": _incidents,
    "watches": _watches,
    "contrast": _contrast,
    "explain": lambda explanation, _: [explanation.sheet()],
    "describe": _description,
}
TABLES: dict[str, Callable[[Any, Sequence[str]], FlatTable]] = {
    "treatments": of_treatments,
    "ranges": of_ranges,
    "contrast": of_changes,
    "explain": of_causes,
    "examples": of_examples,
}
