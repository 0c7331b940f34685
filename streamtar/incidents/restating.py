"""Fields that only say an outcome again, as a span's `error.type` does its `error`.

Such a field explains any rise perfectly, and would be named in place of its cause. But a release that always fails
also explains it perfectly. What tells them apart is the past: a restatement marked the earlier failures too.
"""

import re

import numpy as np

from streamtar.core.arrays import Floats, Mask
from streamtar.core.columns import Column
from streamtar.core.membership import covered_by
from streamtar.core.queries import Selection
from streamtar.evidence.numbering import numbered
from streamtar.incidents.stretch import Stretch

MIN_PURITY = 0.95  # the share of harmed rows among those with a value, for the value to mean harm
MIN_REPEATS = 3  # rows with a value; any value that is seen only once is pure
MIN_MARKED = 0.5  # of the harmed rows in each window, which such values must hold
MIN_CORRELATION = 0.95  # of ranks, for one measurement to be another in a different guise
MAX_RANKED = 1000  # rows, which are plenty to tell such a correlation
# Where the past has no failure to go by, the name must. These words are OpenTelemetry's, and most loggers'.
OUTCOME_WORDS = re.compile(r"(?<![a-z])(err|errors?|exception|status|level|severity|result|outcome)(?![a-z])", re.I)


def restating_fields(before: Stretch, after: Stretch) -> tuple[str, ...]:
    """The attributes that restate any of the stream's goals in two windows, or that one is read from."""
    whole, found = after.evidence.whole, []
    names = [field.name for field in whole.attributes(Selection()) if field.is_stored]
    columns = {name: Column.concat([side.evidence.rows.column(name) for side in (before, after)]) for name in names}
    later = np.arange(len(before) + len(after)) >= len(before)
    for at, goal in enumerate(whole.goals):
        outcomes = np.concatenate([side.evidence.shown[at] for side in (before, after)])
        if whole.is_yes_no(at):
            harmed = outcomes == (goal.direction == "min")
            found += [name for name, column in columns.items() if _marks(name, column, harmed, later)]
        else:
            found += [name for name, column in columns.items() if _tracks(column, outcomes, ~later)]
    return (*dict.fromkeys(found), *covered_by(whole.settings.outcome_fields, whole.fields))


def _marks(name: str, column: Column, harmed: Mask, later: Mask) -> bool:
    """Whether some values of a field mean harm, and little else does."""
    if (present := column.present()).any() and harmed[present].mean() >= MIN_PURITY:
        marked, share = present & harmed, 0.0  # only failures have the field, though not all need to
    else:
        values = numbered(column)
        counts = np.bincount(values)
        pure = (np.bincount(values, harmed) >= MIN_PURITY * counts) & (counts >= MIN_REPEATS)
        marked, share = pure[values] & harmed, MIN_MARKED
    if not marked.any():
        return False
    return bool(OUTCOME_WORDS.search(name)) or all(
        (marked & side).sum() > share * (harmed & side).sum() for side in (~later, later)
    )


def _tracks(column: Column, outcomes: Floats, earlier: Mask) -> bool:
    """Whether a field's numbers rose and fell with an outcome's all along, as seconds do with milliseconds."""
    if (numbers := column.dense_numbers()) is None:
        return False
    rows = np.flatnonzero(earlier & ~np.isnan(numbers))[-MAX_RANKED:]
    ranks = [np.searchsorted(np.sort(values[rows]), values[rows]) for values in (numbers, outcomes)]
    if len(rows) < MAX_RANKED / 10 or not all(one.any() for one in ranks):
        return False
    return bool(abs(np.corrcoef(np.array(ranks, float))[0, 1]) >= MIN_CORRELATION)
