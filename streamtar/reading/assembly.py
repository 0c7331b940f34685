"""From untyped fields to a batch, with an account of the rows that it leaves out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows
from streamtar.core.columns import SPARSE_RATIO, Batch
from streamtar.core.membership import covered_by, meets
from streamtar.errors import InputError, MissingGoalError, NoUsableRowError, suggest
from streamtar.reading.cells.scalars import CellRule
from streamtar.reading.cells.time_field import read_time_field
from streamtar.reading.cells.typed import Placed, TypedCells
from streamtar.reading.cells.values import read_array, read_list, without_nulls
from streamtar.reading.fields import RawBatch, RawField, Unreadable
from streamtar.reading.limits import quoted
from streamtar.reading.outcomes import declared_type, read_counts, read_outcomes, why_no_count, why_not
from streamtar.reading.result import Problem, Reading, Tally

MAX_PROBLEMS = 20  # listed with their row; the rest are only counted
ROW_BY_ROW = ", as this is one object; send an object for each row, as pandas does with orient='records'"
COLLISION = "two keys name the same field"


class Assembly:
    """Types a raw batch's fields, gives each its role, and finds the rows that cannot be learned.

    `arrival`, in epoch seconds, dates the events if the settings name no time field. `usable` marks the good rows.
    """

    def __init__(self, raw: RawBatch, arrival: float) -> None:
        self.raw, self.size, self.roles = raw, raw.size, raw.roles
        self.settings = settings = raw.roles.settings
        self.placed: dict[str, Placed] = {}
        for found in raw.found:
            self._place(found)
        self.goals = {name: self._take_out(name) for name in settings.field_goals}
        self.weights = self._take_out(settings.count_field) if settings.count_field else None
        self.times = np.full(self.size, np.nan if settings.time_field else float(arrival))
        self._read_times(arrival)
        self.outcomes = np.full((self.size, len(settings.goals)), np.nan)
        self.counts: Floats | None = None
        self.usable = np.ones(self.size, bool)
        if self.roles.goals_required:
            self._read_outcomes()
        if raw.faults:
            self.usable[list(raw.faults)] = False

    def batch(self) -> Batch:
        """The usable rows, as events. A row whose weight is 0 holds none, and is neither accepted nor skipped."""
        columns = {name: column for name, placed in self.placed.items() if not (column := placed.column()).is_blank}
        batch = Batch(self.outcomes, self.times, columns, self.counts)
        kept = self.usable if self.counts is None else self.usable & (self.counts > 0)
        return batch if kept.all() else batch.take(np.flatnonzero(kept)).compact()

    def tally(self, start: int, end: int, rows_before: int = 0) -> Tally:
        """The account of some of the rows. Unless goals are required, a bad one is an error."""
        rows = start + np.flatnonzero(~self.usable[start:end])
        accepted = end - start - len(rows)
        events: float = accepted
        if self.counts is not None:
            counts = self.counts[start:end][self.usable[start:end]]
            accepted, events = int(np.count_nonzero(counts)), float(counts.sum())
        if not len(rows):
            return Tally(accepted, {}, [], events)
        first = rows[:MAX_PROBLEMS].tolist()
        problems = [Problem(row - start + rows_before + 1, *self._why(row)) for row in first]
        if not self.roles.goals_required:
            raise InputError(describe(problems[0]))
        causes: Counter[str] = Counter()
        _, examples, repeats = np.unique(self._reasons[rows], return_index=True, return_counts=True)
        for row, count in zip(rows[examples].tolist(), repeats.tolist(), strict=True):
            causes[self._why(row)[0]] += count
        return Tally(accepted, dict(causes), problems, events)

    def reading(self, rows_before: int = 0) -> Reading:
        """The events and the account of all rows, which are numbered from `rows_before` + 1."""
        tally = self.tally(0, self.size, rows_before)
        return Reading(self.batch(), tally.causes, tally.problems, self.raw.retired)

    def refusal(self, problems: list[Problem]) -> InputError | None:
        """Why not one row could be used, unless there was none to use."""
        names = self.raw.names_in_order()
        present = {self.roles.meant_by(name) or name for name in names}
        required = dict.fromkeys(self.goals, "goal")
        if self.settings.count_field:
            required[self.settings.count_field] = "weight"
        for goal, role in required.items():
            if names and self.roles.goals_required and goal not in present:
                nested = next((name for name in names if name.endswith(f".{goal}")), None)
                hint = f"; did you mean {nested!r}?" if nested else suggest(goal, names)
                hint = hint or f"; the fields are {quoted(names)}"
                holds_table = self.size == 1 and (f"{goal}.0" in names or "data" in names)
                hint = ROW_BY_ROW if holds_table else hint
                return MissingGoalError(f"no row has the {role} {goal!r}{hint}", goal=goal)
        if not problems:
            return None
        return NoUsableRowError(f"no row can be used; {describe(problems[0])}", cause=problems[0].cause)

    def without_times(self) -> InputError | None:
        """Why no row has a time, if the settings name a time field and none has."""
        name = self.settings.time_field
        if not name or not self.roles.goals_required or self._has_cells(name):
            return None
        names = self.raw.names_in_order()
        if name in {self.roles.meant_by(other) or other for other in names}:
            return InputError(f"the time field {name!r} holds no times, such as 2024-03-14T17:05:00Z or 1710435900")
        hint = suggest(name, names) or f"; the fields are {quoted(names)}"
        return InputError(f"no row has the time field {name!r}{hint}")

    def _has_cells(self, name: str) -> bool:
        return name in self.placed and bool(self.placed[name].cells.present().any())

    def _take_out(self, name: str) -> TypedCells:
        """The cells of a field that has a role of its own, and so is no attribute."""
        return self.placed.pop(name).dense() if name in self.placed else TypedCells(self.size)

    def _read_outcomes(self) -> None:
        """Fill in the outcomes and the counts, and mark the rows that lack one."""
        settings = self.settings
        self.counts = read_counts(self.weights) if self.weights else None
        for index, (name, goal) in enumerate(settings.goals.items()):
            if goal.condition:
                cells = self.placed | self.goals | ({settings.count_field or "": self.weights} if self.weights else {})
                columns = {field: cells[field].column() for field in covered_by(settings.outcome_fields, cells)}
                self.outcomes[:, index] = meets(settings.condition_goals[name], columns, self.size)
            else:
                self.outcomes[:, index] = read_outcomes(goal, self.goals[name], self.counts if settings.per else None)
        self.usable = ~np.isnan(self.outcomes).any(axis=1)
        if self.counts is not None:
            self.usable = (self.usable | (self.counts == 0)) & ~np.isnan(self.counts)

    def _place(self, found: RawField) -> None:
        """File a field under its name, or under the settings' spelling in the rows that lack that."""
        meant = self.roles.meant_by(found.name)
        if meant is None or (self.roles.ignores(found.name) and meant not in self.roles.needed):
            self._put(found.name, found)
            return
        if self.roles.ignores(meant):  # in any spelling and in every row, since it may be private
            return
        exact = self._rows_with(meant)
        self._put(meant, found, ~exact if exact.any() else None)
        if exact.any():
            self._put(found.name, found, exact)

    def _rows_with(self, name: str) -> Mask:
        rows = np.zeros(self.size, bool)
        for found in (*self.raw.found, *self.raw.dropped):
            if found.name == name:
                rows[slice(None) if found.rows is None else found.rows] = True
        return rows

    def _put(self, name: str, found: RawField, only: Mask | None = None) -> None:
        if self.roles.ignores(name):
            return
        placed = self._typed(found, self._rule(name))
        if only is not None:
            placed = self._in_every_row(_trimmed(placed.dense().pick(np.where(only, np.arange(self.size), -1))))
        if earlier := self.placed.get(name):
            placed, clashes = earlier.fill(placed)
            self.raw.faults.update(dict.fromkeys(clashes.tolist(), Unreadable(COLLISION, f"it is {name!r}")))
        self.placed[name] = placed

    def _typed(self, found: RawField, rule: CellRule) -> Placed:
        values, rows = found.values, found.rows
        if found.kinds is not None:
            return Placed.of(read_list(values, found.kinds, rule), rows, self.size)
        if 0 < (len(values) - values.null_count) * SPARSE_RATIO <= len(values):
            valid, values = without_nulls(values)
            rows = valid if rows is None else rows[valid]
        return Placed.of(read_array(values, rule), rows, self.size)

    def _in_every_row(self, typed: TypedCells) -> Placed:
        return Placed(typed, None, self.size)

    def _rule(self, name: str) -> CellRule:
        declared: str | None = self.settings.types.get(name)
        if goal := self.settings.field_goals.get(name):
            declared = declared_type(goal)
        elif name in (self.settings.time_field, self.settings.count_field):
            declared = "number"
        return CellRule(declared, self.raw.limits.max_value_length)

    def _read_times(self, arrival: float) -> None:
        """Date the events, and add each timestamp's hour and weekday where no field has that name."""
        if (name := self.settings.time_field) and name in self.placed:
            typed = self._take_out(name)
            only_timestamps = typed.numbers is None and typed.codes is None
            dated = (
                typed if only_timestamps else _trimmed(read_time_field(typed, name, self.settings.day_first, arrival))
            )
            if dated.timestamps is not None:
                self.times = dated.timestamps[0].copy()
            self.placed[name] = self._in_every_row(dated)
        for name, placed in list(self._derived()):
            filled = self.placed[name].fill(placed)[0] if name in self.placed else None
            self.placed[name] = replace(filled, cells=_trimmed(filled.cells)) if filled else placed

    def _derived(self) -> Iterator[tuple[str, Placed]]:
        for source, placed in self.placed.items():
            if (timestamps := placed.cells.timestamps) is None:
                continue
            for name, values in ((f"{source}.hour", timestamps[1]), (f"{source}.weekday", timestamps[2])):
                if name in self.goals or name in self.roles.ignored or np.isnan(values).all():
                    continue
                if self.settings.types.get(name) == "category":
                    yield name, replace(placed, cells=read_list(values.tolist(), {float}, self._rule(name)))
                else:
                    yield name, replace(placed, cells=TypedCells(len(values), values.copy()))

    def _why(self, row: int) -> tuple[str, str]:
        if row in self.raw.faults:
            return self.raw.faults[row]
        if self.weights and self.counts is not None and np.isnan(self.counts[row]):
            return why_no_count(self.settings.count_field or "", self.weights, row)
        name, goal = list(self.settings.goals.items())[int(np.isnan(self.outcomes[row]).argmax())]
        return why_not(name, goal, self.goals[name], row)

    @cached_property
    def _reasons(self) -> Rows:
        """A number for each unusable row, such that rows with the same number have the same cause."""
        # The high bits hold the weight or first goal that fails, and the low ones its label, or its kind of cell.
        # A row that could not be parsed gets a negative number of its own.
        reasons = np.zeros(self.size, np.int64)
        read = [
            (self.goals.get(name), values) for name, values in zip(self.settings.goals, self.outcomes.T, strict=True)
        ]
        if self.counts is not None:
            read.insert(0, (self.weights, self.counts))
        for index, (typed, values) in reversed(list(enumerate(read))):
            if typed is None:  # a condition, which every row meets or does not
                continue
            reason = np.zeros(self.size, np.int64) if typed.codes is None else typed.codes + np.int64(3)
            for mark, array in enumerate((typed.numbers, typed.column().dense_instants())):
                if array is not None:
                    reason[~np.isnan(array)] = -1 - mark
            if typed.numbers is not None:
                reason[typed.numbers < 0] = 1
            reasons = np.where(np.isnan(values), reason + (index << 33), reasons)
        causes: dict[str, int] = {}
        for row, fault in self.raw.faults.items():
            reasons[row] = causes.setdefault(fault.cause, -3 - len(causes))
        return reasons


def readings(batches: Iterable[RawBatch], clock: Callable[[], float], whole: bool = False) -> Iterator[Reading]:
    """Assemble the batches of one input, numbering the rows through them. If no row was usable, raise at the end.

    If the input is `whole`, as a file is and a stream's batch is not, also raise if no row had a time.
    """
    rows, usable, refusal = 0, False, None
    timed, untimed, skipped = not whole, None, Counter[str]()
    for raw in batches:
        assembly = Assembly(raw, clock())
        reading = assembly.reading(rows)
        rows, usable = rows + raw.size, usable or len(reading.batch) > 0
        if not usable:
            refusal = refusal or assembly.refusal(reading.problems)
            skipped.update(reading.causes)
        if not timed and raw.size:
            untimed = assembly.without_times()
            timed = untimed is None
        if raw.size:
            yield reading
    if refusal and not usable:
        refusal.skipped = dict(skipped)
        raise refusal
    if untimed:
        raise untimed


def describe(problem: Problem) -> str:
    """A problem on one line, with its row."""
    return f"row {problem.row}: {problem.cause}" + (f" ({problem.detail})" if problem.detail else "")


def _trimmed(typed: TypedCells) -> TypedCells:
    kept = typed.column().compact()
    timestamps = None if kept.dense_instants() is None else typed.timestamps
    return TypedCells(typed.size, kept.dense_numbers(), kept.dense_codes(), kept.labels, timestamps)
