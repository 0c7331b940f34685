"""Reports as flat tables: `format=rows` for Grafana, and `format=csv` for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import msgspec

from streamtar.answers.answer import Answer
from streamtar.core.reports import Contrast, Range, WatchReport

Cell: TypeAlias = str | float | bool | None

# Where a spreadsheet would see a formula begin. One set up for another separator starts cells there too.
FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+@-])|^(?=[\t\r\n])')


@dataclass(frozen=True, slots=True)
class Table:
    columns: list[str]
    rows: list[list[Cell]]

    def as_json(self) -> bytes:
        return msgspec.json.encode([dict(zip(self.columns, row, strict=True)) for row in self.rows])

    def as_csv(self) -> bytes:
        text = io.StringIO()
        rows: list[Sequence[Cell]] = [self.columns, *self.rows]
        csv.writer(text).writerows(map(_inert, row) for row in rows)
        return text.getvalue().encode()


def of_treatments(answer: Answer, goals: Sequence[str]) -> Table:
    plain = ["rank", "text", "score", "share", "count", "exact", "stale", "sql"]
    rows = []
    for treatment in answer.treatments:
        outcomes = [treatment.outcomes[goal] for goal in goals]
        rows.append(_row(treatment, plain, ((o.mean, o.baseline, *o.interval) for o in outcomes)))
    return Table(plain + _by_goal(goals, "mean", "baseline", "low", "high"), rows)


def of_ranges(ranges: list[Range], goals: Sequence[str]) -> Table:
    plain = ["attribute", "text", "count", "up", "down", "exact"]
    rows = [_row(found, plain, ([found.means.get(goal)] for goal in goals)) for found in ranges]
    return Table(plain + _by_goal(goals, "mean"), rows)


def of_series(watch: WatchReport, goals: Sequence[str]) -> Table:
    plain = ["time", "event", "events", "count"]
    rows = [
        _row(point, plain, ((point.means.get(goal), point.baselines.get(goal)) for goal in goals))
        for point in watch.series
    ]
    return Table(plain + _by_goal(goals, "mean", "baseline"), rows)


def of_changes(contrast: Contrast, _: Sequence[str]) -> Table:
    plain = ["rank", "text", "score", "share_before", "share_after", "ratio", "sql"]
    return Table(plain, [_row(change, plain, ()) for change in contrast.changes])


def _row(report: Any, plain: list[str], by_goal: Iterable[Sequence[Cell]]) -> list[Cell]:
    return [getattr(report, name) for name in plain] + [cell for cells in by_goal for cell in cells]


def _by_goal(goals: Sequence[str], *figures: str) -> list[str]:
    return [f"{goal}_{figure}" for goal in goals for figure in figures]


def _inert(cell: Cell) -> Cell:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return FORMULA.sub("'", cell) if isinstance(cell, str) else cell
