"""Reports as flat tables: JSON rows for Grafana, CSV for spreadsheets, and data frames for notebooks."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeAlias

import msgspec

from streamtar.answers.treatment import TreatmentList
from streamtar.core.explanations import ExplanationFields
from streamtar.core.reports import Contrast, Example, Range, WatchReport
from streamtar.errors import InputError

FlatCell: TypeAlias = str | float | bool | None

# The places where a spreadsheet would see a formula begin. One that is set up for another separator also starts a
# cell after a semicolon, tab or line break.
FORMULA_START = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+@-])|^(?=[\t\r\n])')


@dataclass(frozen=True, slots=True)
class FlatTable:
    """Named columns of plain values, one list of cells for each row."""

    columns: list[str]
    rows: list[list[FlatCell]]

    def as_json(self) -> bytes:
        """A JSON list with an object for each row."""
        return msgspec.json.encode([dict(zip(self.columns, row, strict=True)) for row in self.rows])

    def as_csv(self) -> bytes:
        """UTF-8 CSV with a header. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        text = io.StringIO()
        rows: list[Sequence[FlatCell]] = [self.columns, *self.rows]
        csv.writer(text).writerows(map(_csv_cell, row) for row in rows)
        return text.getvalue().encode()

    def as_frame(self, kind: str) -> Any:
        """A `DataFrame` of the library that `kind` names: "pandas" or "polars"."""
        if kind not in ("polars", "pandas"):
            raise InputError(f"a frame's kind is 'polars' or 'pandas', not {kind!r}")
        columns = {name: [row[index] for row in self.rows] for index, name in enumerate(self.columns)}
        return import_module(kind).DataFrame(columns)


def of_treatments(answer: TreatmentList, goals: Sequence[str]) -> FlatTable:
    """A row for each treatment, but none for a tentative one. Its outcomes get columns or, if it has none, `goals`."""
    goals = list(answer.goals or goals)
    fields = ["rank", "text", "score", "share", "count", "exact", "stale", "sql"]
    rows = []
    for treatment in answer.treatments:
        outcomes = [treatment.outcomes[goal] for goal in goals]
        figures = [(o.mean, o.baseline, *o.interval) for o in outcomes]
        rows.append(_row(treatment, fields, [*figures, (treatment.toward, treatment.explains)]))
    return FlatTable(fields + _goal_columns(goals, "mean", "baseline", "low", "high") + ["toward", "explains"], rows)


def of_ranges(ranges: list[Range], goals: Sequence[str]) -> FlatTable:
    """A row for each range of the up/down tables, with its means. Without any range, `goals` name the columns."""
    goals = list(ranges[0].means if ranges else goals)
    fields = ["attribute", "text", "count", "up", "down", "exact"]
    rows = [_row(found, fields, ([found.means.get(goal)] for goal in goals)) for found in ranges]
    return FlatTable(fields + _goal_columns(goals, "mean"), rows)


def of_series(watch: WatchReport, goals: Sequence[str]) -> FlatTable:
    """A row for each point of a watch's series, with its mean and baseline for each of `goals`."""
    fields = ["time", "event", "events", "count"]
    rows = [
        _row(point, fields, ((point.means.get(goal), point.baselines.get(goal)) for goal in goals))
        for point in watch.series
    ]
    return FlatTable(fields + _goal_columns(goals, "mean", "baseline"), rows)


def of_causes(explanation: ExplanationFields, _: Sequence[str]) -> FlatTable:
    """A row for each cause, with its outcome's mean and its share in either window."""
    fields, figures = ["rank", "text", "kind", "outcome", "explains", "sql"], ("mean", "share", "count")
    rows = [
        _row(cause, fields, ([getattr(side, name) for name in figures] for side in (cause.before, cause.after)))
        for cause in explanation.causes
    ]
    return FlatTable(fields + [f"{name}_{side}" for side in ("before", "after") for name in figures], rows)


def of_changes(contrast: Contrast, _: Sequence[str]) -> FlatTable:
    """A row for each change of a contrast, which has no figures by goal."""
    fields = ["rank", "text", "score", "share_before", "share_after", "ratio", "sql"]
    return FlatTable(fields, [_row(change, fields, ()) for change in contrast.changes])


def of_examples(examples: list[Example], _: Sequence[str]) -> FlatTable:
    """A row for each event, with a column for every field that any of them has."""
    fields = list(dict.fromkeys(name for event in examples for name in event))
    return FlatTable(fields, [[event.get(name) for name in fields] for event in examples])


def _row(report: Any, fields: list[str], by_goal: Iterable[Sequence[FlatCell]]) -> list[FlatCell]:
    return [getattr(report, name) for name in fields] + [cell for cells in by_goal for cell in cells]


def _goal_columns(goals: Sequence[str], *figures: str) -> list[str]:
    return [f"{goal}_{figure}" for goal in goals for figure in figures]


def _csv_cell(cell: FlatCell) -> FlatCell:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell
