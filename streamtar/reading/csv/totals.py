"""Finds the rows of a report that add up other rows. Learned as events, they would count everything twice.

A total is marked, by a word such as `Total` or by a blank where other rows have a label, and its number is the sum
of the rows around it. Either sign alone also occurs in ordinary events.
"""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from streamtar.core.arrays import Floats, Mask, Rows
from streamtar.core.spelling import read_number
from streamtar.reading.cells import CellRule
from streamtar.reading.cells.texts import matches
from streamtar.reading.cells.values import read_array

LABEL_COLUMNS = 4  # a report has its labels on the left
TOTAL_WORD = r"(?i)\b(?:sub)?total[es]?\b"  # sought in every row: `Subtotal`, `East Total`
EDGE_WORDS = r"(?i)\W*(?:sum|summe?|summa|suma|som|soma|totaal|all|overall|gesamt\w*|итого|合計|合计|总计)\W*"
PLAIN_LABELS = ("total", "totals", "grand total")  # these need no sum, since a total may hold only averages
MIN_ADDENDS = 3  # that are not zero, behind a total without a word; fewer add up by chance too often
MIN_WHOLE_SUM = 30  # small counts add up by chance too, however many there are
MIN_PARTIAL_ADDENDS = 1_000  # that a first row must outweigh, when the rest of the table is still to come
TOLERANCE = 1e-4  # relative, for sums of fractions, which were rounded when they were written
AS_NUMBER = CellRule("number", max_length=1)  # text is of no use here
MAX_ADDEND = 1e200  # larger numbers are clipped, so that no sum overflows


class TotalFinder:
    """Takes the chunks of one table in order. `goals` names the columns whose sums are kept between chunks."""

    def __init__(self, goals: Collection[str]) -> None:
        self._goals = goals
        self._sums = dict.fromkeys(goals, 0.0)
        self._rows_before = 0

    def find(self, table: dict[str, Any], readable: Mask, last: bool) -> list[int]:
        """The rows of a chunk that are totals. `table` has each column's text; `readable` marks the real rows."""
        rows = np.flatnonzero(readable)
        if not len(rows):
            return []
        labels = list(table.values())[:LABEL_COLUMNS]
        edges = [int(rows[0])] * (not self._rows_before) + [int(rows[-1])] * last
        worded, blank = _marks(labels, edges)
        marked = (worded | blank) & readable
        totals: set[int] = set()
        if marked.any() and len(rows) + self._rows_before > 1:
            totals = {row for row in edges if _is_plainly_labelled(labels, row, at_end=row == rows[-1])}
            # Blanks among the rows are usually missing values, which should not cost a pass over every column.
            for name in table if worded.any() or marked[edges].any() else self._goals:
                numbers = _numbers(table[name])
                totals.update(_subtotals(numbers, marked, worded).tolist())
                others = np.where(worded | ~readable, 0, numbers)
                others[[*totals, *(row for row in edges if marked[row])]] = 0
                totals.update(row for row in edges if marked[row] and self._adds_up(name, numbers[row], others, last))
        if not last:
            for name in self._goals:
                self._sums[name] += float(np.delete(_numbers(table[name]), list(totals)).sum())
        self._rows_before += len(rows)
        return sorted(totals)

    def _adds_up(self, name: str, number: float, others: Floats, last: bool) -> bool:
        """Whether `number` is the sum of the whole table's other rows."""
        addends = np.count_nonzero(others) + self._rows_before
        if not last:
            return bool(addends >= MIN_PARTIAL_ADDENDS and others.min() >= 0 and number >= others.sum())
        if self._rows_before and name not in self._sums:
            return False
        total = others.sum() + self._sums.get(name, 0)
        stands_out = abs(number) > np.abs(others).max() and not _is_small_count(number)
        return bool(addends >= MIN_ADDENDS and stands_out and _equals(number, total, others))


def _marks(labels: list[Any], edges: list[int]) -> tuple[Mask, Mask]:
    """The rows with a total's word among their labels, and those with a blank."""
    worded, blank = np.zeros((2, len(labels[0])), bool)
    for index, texts in enumerate(labels):
        content = bytes(texts.buffers()[2] or b"")
        # The bytes clear most columns far quicker than the pattern, and a single byte is quickest to seek.
        if any(stem[-1:] in content and stem in content for stem in (b"otal", b"OTAL")):
            worded |= matches(texts, TOTAL_WORD)
        for row in edges:
            worded[row] |= bool(re.fullmatch(EDGE_WORDS, texts[row].as_py() or ""))
        if 0 < texts.null_count < len(texts):
            # The first column may hold numbers as labels, such as years.
            if read_number(texts.drop_null()[0].as_py()) is None:
                blank |= np.asarray(texts.is_null())
            elif index == 0 and texts.null_count <= len(edges):
                blank[edges] |= np.asarray(texts.is_null())[edges]
    return worded, blank


def _is_plainly_labelled(labels: list[Any], row: int, at_end: bool) -> bool:
    """Whether a row alone begins with `Total`. At the top, where it is rarer, it must also leave a label blank."""
    label = labels[0][row].as_py() or ""
    if label.strip(" :").lower() not in PLAIN_LABELS or labels[0].to_pylist().count(label) > 1:
        return False
    return at_end or any(not texts[row].is_valid and texts.null_count < len(texts) / 2 for texts in labels[1:])


def _subtotals(numbers: Floats, marked: Mask, worded: Mask) -> Rows:
    """The marked rows, if most of them are the sum of the unmarked rows just above, or just below."""
    rows, addends = np.flatnonzero(marked), np.where(marked, 0, numbers)
    groups = np.cumsum(marked)  # group k lies between the marked rows k - 1 and k
    sums, counts = (np.bincount(groups, weights, len(rows) + 1) for weights in (addends, addends != 0))
    for side in (slice(None, -1), slice(1, None)):
        equal = _equals(numbers[rows], sums[side], addends) & (counts[side] > 0)
        convincing = equal & (counts[side] > 1)
        # One match may be chance unless it has the word; a row next to another total has no group to match.
        enough = convincing.sum() >= (1 if worded[rows].all() else MIN_ADDENDS - 1)
        enough &= not _is_small_count(numbers[rows][convincing].sum())
        if enough and 2 * equal.sum() > np.count_nonzero(counts[side]) and (worded.any() or addends.min() >= 0):
            found: Rows = rows[equal | worded[rows]]
            return found
    return rows[:0]


def _is_small_count(number: float) -> bool:
    return number % 1 == 0 and abs(number) < MIN_WHOLE_SUM


def _equals(number: Any, total: Any, addends: Floats) -> Any:
    return np.isclose(number, total, rtol=0 if (addends % 1 == 0).all() else TOLERANCE, atol=0)


def _numbers(texts: Any) -> Floats:
    """A column's numbers, with 0 for any other cell."""
    numbers = read_array(texts, AS_NUMBER).numbers
    return np.zeros(len(texts)) if numbers is None else np.nan_to_num(numbers).clip(-MAX_ADDEND, MAX_ADDEND)
