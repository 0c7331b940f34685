"""The class counts of every word and of every bin of numbers.

Guarantee: counts are always current. Only where the bins end lags: it is settled now and then, from the same
order-independent grid that a stream keeps.
Memory: at most `MAX_GRID_BINS` grid bins a numeric feature, and `MAX_WORDS` words in all after each era.
"""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from streamtar.classifier import loops
from streamtar.classifier.cells import NUMBER, Frame, Key, cells_of
from streamtar.core.arrays import Floats, Rows
from streamtar.evidence.ranges import equal_frequency
from streamtar.summary.numbers import NumberTable

Events: TypeAlias = tuple[Rows, Floats]  # as `loops` takes them
MAX_GRID_BINS = 1024  # a hundred for each of the default ten bins, so that cuts fall close to their quantiles
MAX_WORDS = 65_536  # so that a feature of unique ids cannot fill the memory
MAX_WAITING = 2048  # events between two settlings; it is fewer while few have been learned


class Counts:
    """The model: `table` has a column for each class in `labels`, and rows as `loops` lays them out."""

    def __init__(self, bins: int, gaussian: bool) -> None:
        self.gaussian, self.rows_a_number = gaussian, loops.GAUSSIAN_ROWS if gaussian else bins
        self.labels: dict[Hashable, int] = {}
        self.table, self.ends, self.totals = np.zeros((0, 0)), np.zeros(0), np.zeros(0)
        self.until_settling = MAX_WAITING if gaussian else 1
        self._firsts: dict[Key | None, int] = {None: -1}  # each word's or feature's first row of `table`
        self._used, self._freed, self._words = 0, list[int](), 0
        self._grids: dict[int, NumberTable] = {}  # by first row
        self._waiting: list[tuple[Rows, Floats, Rows]] = []  # events that the grids lack

    # Reading

    def event(self, x: Mapping[Any, Any], learning: bool) -> Events:
        """One event as the loops take it. A word or feature that is new gets rows only while `learning`."""
        keys, numbers = cells_of(x.items())
        return np.array([self._find(keys, learning)], np.int64), np.array([numbers], float)

    def events(self, frame: Frame, rows: slice, learning: bool) -> Events:
        """As `event`, for some rows of a frame."""
        numbers = frame.numbers[rows]
        firsts = np.where(np.isnan(numbers), -1, np.array(self._find(frame.keys, learning), np.int64))
        if not frame.others:
            return firsts, numbers
        keys, more = cells_of((name, value) for name, values in frame.others.items() for value in values[rows])
        shape = len(frame.others), len(numbers)
        more_firsts = np.array(self._find(keys, learning), np.int64).reshape(shape).T
        joined = np.hstack([firsts, more_firsts]), np.hstack([numbers, np.reshape(more, shape).T])
        return np.ascontiguousarray(joined[0]), np.ascontiguousarray(joined[1])

    def label(self, label: Hashable) -> int:
        """A class's column, which is added if the class is new."""
        if label not in self.labels:
            self.labels[label] = len(self.labels)
            self.table, self.totals = np.pad(self.table, ((0, 0), (0, 1))), np.append(self.totals, 0)
        return self.labels[label]

    # Counting

    def classify(self, events: Events) -> Floats:
        """Probabilities, as events by classes."""
        return loops.classify(*events, self.table, self.ends, self.totals, self.gaussian)

    def classify_and_count(self, events: Events, labels: Rows, learning: bool) -> int:
        """Classify each event and, if `learning`, then count it. Returns how many answers were correct.

        While learning, pass at most `until_settling` events.
        """
        correct = loops.classify_and_count(*events, labels, self.table, self.ends, self.totals, self.gaussian, learning)
        if learning and not self.gaussian:
            self._waiting.append((*events, labels))
            self.until_settling -= len(labels)
            if not self.until_settling:
                self._settle()
        return correct

    def fade(self, events: float) -> None:
        """Scale all counts down until they weigh as much as so many events."""
        self._settle()
        factor = min(1.0, events / max(self.totals.sum(), 1))
        means = [first + 1 for key, first in self._firsts.items() if self.gaussian and key and key[1] is NUMBER]
        kept = self.table[means]
        self.table, self.totals = self.table * factor, self.totals * factor
        self.table[means] = kept
        grids = self._grids.items()
        self._grids = {first: NumberTable(grid.level, grid.edges, grid.sums * factor) for first, grid in grids}
        self._settle()

    def trim(self) -> None:
        """With too many words, drop the rarer half."""
        if self._words > MAX_WORDS:
            words = {key: row for key, row in self._firsts.items() if key and key[1] is not NUMBER}
            counts = self.table[list(words.values())].sum(axis=1)
            rare = counts <= np.sort(counts)[-MAX_WORDS // 2]
            self._freed += (self._firsts.pop(key) for key, is_rare in zip(words, rare, strict=True) if is_rare)
            self.table[self._freed] = 0
            self._words -= int(rare.sum())

    def _find(self, keys: Iterable[Key | None], learning: bool) -> list[int]:
        known = self._firsts
        return [known[key] if key in known else self._add(key) if learning and key else -1 for key in keys]

    def _add(self, key: Key) -> int:
        is_word = key[1] is not NUMBER
        self._words += is_word
        if is_word and self._freed:
            return self._firsts.setdefault(key, self._freed.pop())
        first, self._used = self._used, self._used + (1 if is_word else self.rows_a_number)
        if self._used > len(self.ends):
            self.table = np.pad(self.table, ((0, self._used), (0, 0)))
            self.ends = np.pad(self.ends, (0, self._used), constant_values=np.inf)
        return self._firsts.setdefault(key, first)

    def _settle(self) -> None:
        """Tally the waiting numbers on their grids, and cut each of those anew."""
        for first, numbers, labels in self._waiting_numbers():
            terms = (labels[:, None] == np.arange(len(self.labels))).astype(float)
            old = self._grids.get(first)
            parts = [NumberTable.of(numbers, terms, old.level if old else 0)[0]]
            if old:
                sums = np.zeros((len(old.edges), len(self.labels)))  # there may be new classes
                sums[:, : old.sums.shape[1]] = old.sums
                parts.append(NumberTable(old.level, old.edges, sums))
            self._grids[first] = grid = NumberTable.merge(parts, MAX_GRID_BINS).ordered()
            self._cut(first, grid)
        self._waiting = []
        self.until_settling = MAX_WAITING if self.gaussian else min(int(self.totals.sum()) // 2 + 1, MAX_WAITING)

    def _waiting_numbers(self) -> Iterable[tuple[int, Floats, Rows]]:
        """Feature by feature: its first row, its numbers and their classes."""
        if not self._waiting:
            return []
        firsts, numbers, labels = (np.concatenate(part, axis=None) for part in zip(*self._waiting, strict=True))
        widths = np.repeat([cells.shape[1] for cells, *_ in self._waiting], [len(cells) for cells, *_ in self._waiting])
        labels, usable = np.repeat(labels, widths), np.flatnonzero(~np.isnan(numbers))
        ordered = usable[np.argsort(firsts[usable], kind="stable")]
        groups = np.split(ordered, np.flatnonzero(np.diff(firsts[ordered])) + 1)
        return ((int(firsts[cells[0]]), numbers[cells], labels[cells]) for cells in groups if len(cells))

    def _cut(self, first: int, grid: NumberTable) -> None:
        cuts = equal_frequency(grid.edges, grid.sums.sum(axis=1), self.rows_a_number)
        table, ends = self.table[first : first + self.rows_a_number], self.ends[first : first + self.rows_a_number]
        table[:], ends[:] = 0, np.inf
        table[: len(cuts) + 1] = np.add.reduceat(grid.sums, np.append(0, np.searchsorted(grid.edges, cuts)))
        ends[: len(cuts)] = cuts
