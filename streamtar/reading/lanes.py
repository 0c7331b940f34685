"""One field's typed cells while a batch is being put together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Codes, Floats, Labels, Mask, Rows
from streamtar.core.columns import NO_LABELS, Column, unite
from streamtar.reading.cells import Cell
from streamtar.reading.stamps import Stamp

TEXT = pa.string()


@dataclass(slots=True)
class Lanes:
    """A `Column` whose timestamps still carry their hour and weekday."""

    size: int
    numbers: Floats | None = None
    codes: Codes | None = None
    labels: Labels = None
    stamps: Floats | None = None  # a row for each part of a Stamp

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> Self:
        lanes, kinds = cls(len(cells)), set(map(type, cells))
        if float in kinds:
            lanes.numbers = np.array([cell if type(cell) is float else np.nan for cell in cells])
        if str in kinds:
            seen: dict[str, int] = {}
            codes = [seen.setdefault(cell, len(seen)) if type(cell) is str else -1 for cell in cells]
            lanes.codes, lanes.labels = np.array(codes, np.int32), pa.array(list(seen), TEXT)
        if Stamp in kinds:
            stamps = [cell if type(cell) is Stamp else (np.nan,) * 3 for cell in cells]
            lanes.stamps = np.array(list(zip(*stamps, strict=True)))
        return lanes

    def column(self) -> Column:
        labels = NO_LABELS if self.codes is None else self.labels
        instants = None if self.stamps is None else self.stamps[0].copy()
        return Column(self.size, self.numbers, self.codes, labels, instants)

    def present(self) -> Mask:
        return self.column().present()

    def pick(self, positions: Codes | Rows) -> "Lanes":
        """The cells at `positions`, where -1 gives a missing one."""
        return Lanes(
            len(positions),
            _pick(self.numbers, positions, np.nan),
            _pick(self.codes, positions, -1),
            self.labels,
            _pick(self.stamps, positions, np.nan),
        )

    def spread(self, rows: Rows | None, size: int) -> "Lanes":
        """These cells at `rows` of a longer column. None stands for every row."""
        if rows is None:
            return self
        return Lanes(
            size,
            _spread(self.numbers, rows, size, np.nan),
            _spread(self.codes, rows, size, -1),
            self.labels,
            _spread(self.stamps, rows, size, np.nan),
        )

    def fill(self, other: "Lanes") -> "Lanes":
        """These cells, and the other's where these are missing."""
        other = other.pick(np.where(self.present(), -1, np.arange(self.size)))
        codes, labels = (other.codes, other.labels) if self.codes is None else (self.codes, self.labels)
        if self.codes is not None and other.codes is not None:
            labels, (_, moved) = unite([self.labels, other.labels])
            codes = np.maximum(self.codes, _pick(moved, other.codes, -1))
        numbers, stamps = _either(self.numbers, other.numbers), _either(self.stamps, other.stamps)
        return Lanes(self.size, numbers, codes, labels, stamps)


def _pick(lane: Any, positions: Codes | Rows, missing: float) -> Any:
    if lane is None:
        return None
    padded = np.empty((*lane.shape[:-1], lane.shape[-1] + 1), lane.dtype)
    padded[..., :-1], padded[..., -1] = lane, missing
    return padded.take(positions, axis=-1)


def _spread(lane: Any, rows: Rows, size: int, missing: float) -> Any:
    if lane is None:
        return None
    spread = np.full((*lane.shape[:-1], size), missing, lane.dtype)
    spread[..., rows] = lane
    return spread


def _either(one: Floats | None, other: Floats | None) -> Floats | None:
    return other if one is None else one if other is None else np.fmax(one, other)
