"""The classifier as river knows one."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, Literal

import narwhals
import numpy as np
from river.base import Classifier
from river.utils.dataframe import to_native_frame, to_native_series

from streamtar.classifier.cells import Frame
from streamtar.classifier.counts import Counts, Events
from streamtar.classifier.eras import Eras
from streamtar.core.arrays import Floats
from streamtar.errors import InputError, SettingsError
from streamtar.reading.cells import plain


class SawtoothClassifier(Classifier):
    """Incremental Naive Bayes that watches its own accuracy, after Menzies and Orrego (2005).

    It classifies each event before it learns it. After `patience` stable eras it only watches. An era with far
    fewer correct answers than those before it is unstable: old counts fade, and learning resumes. A class
    that was never seen before resumes it too.

    Parameters
    ----------
    numerics
        How a number's likelihood is found: from equal-frequency bins, or from a Gaussian for each class.
    bins
        How many bins a numeric feature has.
    era
        How many events are judged together.
    patience
        How many stable eras pause learning. With None it never pauses.
    memory
        How many events the old counts weigh as after an instability. With None they are kept whole.

    Examples
    --------
    >>> model = SawtoothClassifier()
    >>> for n in range(100):
    ...     model.learn_one({"load": n % 10, "region": "ab"[n % 2]}, "slow" if n % 10 > 6 else "fast")
    >>> model.predict_one({"load": 9, "region": "a"})
    'slow'
    """

    def __init__(
        self,
        numerics: Literal["bins", "gaussian"] = "bins",
        bins: int = 10,
        era: int = 150,
        patience: int | None = 2,
        memory: int | None = 30,
    ) -> None:
        if numerics not in ("bins", "gaussian"):
            raise SettingsError(f"numerics is 'bins' or 'gaussian', not {numerics!r}")
        _require("bins", bins, 2)
        _require("era", era, 2)
        _require("patience", 1 if patience is None else patience, 1)
        _require("memory", 1 if memory is None else memory, 1)
        self.numerics, self.bins, self.era, self.patience, self.memory = numerics, bins, era, patience, memory
        self.instabilities = 0
        self._counts, self._eras = Counts(bins, numerics == "gaussian"), Eras(era, patience)

    @property
    def learning(self) -> bool:
        """False while it only watches."""
        return self._eras.learning

    def learn_one(self, x: Mapping[Any, Any], y: Hashable) -> None:
        """Classify the features `x`, and then, unless learning is paused, count them under the class `y`."""
        label = self._class_number(_label(y))
        self._learn(self._counts.event(x, self.learning), [label])

    def learn_many(self, X: Any, y: Any) -> None:
        """The same as `learn_one` on each row of a pandas, polars or Arrow frame."""
        frame, counts = Frame(X), self._counts
        given = narwhals.from_native(y, series_only=True, pass_through=True)
        labels = [_label(label) for label in (given.to_list() if isinstance(given, narwhals.Series) else given)]
        if len(labels) != len(frame):
            raise InputError(f"X has {len(frame)} rows, and y has {len(labels)}")
        for rows in self._stretches(labels):
            numbers = list(map(self._class_number, labels[rows]))
            self._learn(counts.events(frame, rows, self.learning), numbers)

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The probability of each class seen so far. Missing and unseen values are skipped."""
        chances = self._counts.classify(self._counts.event(x, learning=False))
        return dict(zip(self._counts.labels, chances[0].tolist(), strict=True))

    def predict_proba_many(self, X: Any) -> Any:
        """A frame of the same kind as `X`, with a column for each class."""
        frame = Frame(X)
        return to_native_frame(self._chances(frame), like=frame.frame, columns=list(self._counts.labels))

    def predict_many(self, X: Any) -> Any:
        """A series of the same kind as `X`, with the likeliest class of each row, or None before any was learned."""
        frame, labels = Frame(X), list(self._counts.labels)
        best = [labels[at] for at in self._chances(frame).argmax(axis=1).tolist()] if labels else [None] * len(frame)
        return to_native_series(best, name=None, like=frame.frame)

    def _chances(self, frame: Frame) -> Floats:
        return self._counts.classify(self._counts.events(frame, slice(None), learning=False))

    def _class_number(self, label: Hashable) -> int:
        """A new class resumes learning: if it is rare, it costs too few correct answers to make an era unstable."""
        if label not in self._counts.labels:
            self._eras.resume()
        return self._counts.label(label)

    def _stretches(self, labels: list[Hashable]) -> Iterator[slice]:
        """Yield runs of rows within which only counts change. Learn each before asking for the next.

        A run ends with its era, when bins are due to be cut anew, or before a class that is new, which goes alone.
        """
        start, known = 0, self._counts.labels
        while start < len(labels):
            room = min(self._eras.left, self._counts.until_settling) if self.learning else self._eras.left
            end = min(start + room, len(labels))
            end = next((max(row, start + 1) for row in range(start, end) if labels[row] not in known), end)
            yield slice(start, end)
            start = end

    def _learn(self, events: Events, labels: list[int]) -> None:
        correct = self._counts.classify_and_count(events, np.array(labels, np.int64), self.learning)
        if self._eras.record(len(labels), correct):
            self.instabilities += 1
            if self.memory:
                self._counts.fade(self.memory)
        if self._eras.left == self.era:
            self._counts.trim()

    @property
    def _multiclass(self) -> bool:
        return True

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield from ({}, {"numerics": "gaussian"})


def _label(label: Any) -> Any:
    if type(label) not in (bool, int, str) and ((value := plain(label)) is None or value != value):
        raise InputError("a class is missing")
    return label


def _require(name: str, value: object, minimum: int) -> None:
    if not isinstance(value, int | np.integer) or value < minimum:
        raise SettingsError(f"{name} is a whole number, at least {minimum}, not {value!r}")
