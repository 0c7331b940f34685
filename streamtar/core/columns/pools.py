"""Many small fields in shared arrays, so that one call serves them all.

Every step of learning has a cost for each field, however few cells that has. A stream with hundreds of rare fields
would spend most of its time on that. So such fields are pooled, in batches and in tables alike, and one is taken out
only when it is asked for by name. Any other field is *loose*.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Generic, Literal, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from streamtar.core.arrays import Labels, Mask, Rows, kernel, recode
from streamtar.core.columns.labels import only_used, unite
from streamtar.core.narrow import Narrow, wide_codes

Item = TypeVar("Item")
Bytes: TypeAlias = NDArray[np.uint8]
Kind: TypeAlias = Literal["numbers", "texts"]  # a pool holds one; a field with both stays loose
KINDS: tuple[Kind, ...] = ("numbers", "texts")
Run: TypeAlias = tuple[Narrow, NDArray[Any], Labels | None]  # one field's values, their payload, and its labels
Spans: TypeAlias = tuple[Rows, Rows, Rows]  # where some stretches of an array start and end, and where each is to go


@dataclass(frozen=True, slots=True)
class Runs:
    """Several fields' entries, one field after another. An entry is a value, which is never missing, and a payload."""

    names: list[str]
    starts: Rows  # where each field's entries start, and then where the last one's end
    values: Narrow  # numbers, or positions in `labels`
    payload: NDArray[Any]  # for each entry: a cell's row, or a range's sums
    labels: Labels | None  # shared by all the fields; None if they hold numbers

    @classmethod
    def of(cls, fields: Mapping[str, Run]) -> "Runs":
        """One or more fields of one kind, in fresh arrays."""
        values, payloads, lists = zip(*fields.values(), strict=True)
        starts = np.cumsum([0, *map(len, values)])
        united, labels = _with_shared_labels(values, lists)
        return cls(list(fields), starts, np.concatenate(united), np.concatenate(payloads), labels)

    @classmethod
    def join(cls, parts: Sequence["Runs"]) -> "Runs":
        """All the parts' entries, which are of one kind: by the name of their field, and then in the parts' order."""
        if len(parts) == 1:
            return parts[0]
        values, labels = _with_shared_labels([part.values for part in parts], [part.labels for part in parts])
        names = sorted(set().union(*(part.names for part in parts)))
        place = {name: at for at, name in enumerate(names)}
        fields = np.array([place[name] for part in parts for name in part.names])
        sizes = np.concatenate([part.sizes for part in parts])
        order, targets = fields.argsort(kind="stable"), np.empty_like(sizes)
        targets[order] = sizes[order].cumsum() - sizes[order]
        starts = np.append(targets[np.unique(fields, return_index=True)[1]], sizes.sum())
        by_part = np.split(targets, np.cumsum([len(part.names) for part in parts[:-1]]))
        spans = [(part.starts[:-1], part.starts[1:], own) for part, own in zip(parts, by_part, strict=True)]
        payloads = [part.payload for part in parts]
        return cls(names, starts, _gathered(values, spans, starts[-1]), _gathered(payloads, spans, starts[-1]), labels)

    @property
    def kind(self) -> Kind:
        """What its values stand for."""
        return "numbers" if self.labels is None else "texts"

    @property
    def sizes(self) -> Rows:
        """How many entries each field has."""
        return self.starts[1:] - self.starts[:-1]

    def among(self, names: Set[str]) -> Mask:
        """Which fields have one of these names."""
        return np.array([name in names for name in self.names])

    def run(self, at: int) -> tuple[Narrow, NDArray[Any]]:
        """The values and the payload of one field, by its position."""
        span = slice(self.starts[at], self.starts[at + 1])
        return self.values[span], self.payload[span]

    def only(self, kept: Mask) -> "Runs":
        """Some of the fields."""
        if kept.all():
            return self
        names = list(compress(self.names, kept.tolist()))
        return self.spans(names, self.starts[:-1][kept], self.starts[1:][kept])

    def spans(self, names: list[str], firsts: Rows, ends: Rows) -> "Runs":
        """A stretch of the entries for each of the `names`, in fresh arrays."""
        starts = np.append(0, (ends - firsts).cumsum())
        spans = [(firsts, ends, starts[:-1])]
        values, payload = (_gathered([whole], spans, starts[-1]) for whole in (self.values, self.payload))
        return Runs(names, starts, values, payload, self.labels)

    def at(self, entries: Rows, payload: NDArray[Any]) -> "Runs":
        """Some of the entries, which ascend, with a new payload. A field may be left without any."""
        return Runs(self.names, entries.searchsorted(self.starts), self.values.take(entries), payload, self.labels)

    def compact(self) -> "Runs":
        """The same entries without unused labels, so that nothing of other fields or events is kept."""
        if self.labels is None:
            return self
        values, labels = only_used(self.values, self.labels)
        return replace(self, values=values, labels=labels)


class FieldPool(ABC, Generic[Item]):
    """Fields of one kind, each of which is an `Item` when it is taken out."""

    runs: Runs

    @staticmethod
    @abstractmethod
    def kind_of(item: Item) -> Kind | None:
        """The kind of pool that can hold an item, if any can."""

    @classmethod
    @abstractmethod
    def of(cls, items: Mapping[str, Item]) -> Self:
        """A pool of one or more items of one kind."""

    @abstractmethod
    def item(self, at: int) -> Item:
        """One field, by its position."""

    @abstractmethod
    def only(self, kept: Mask) -> Self:
        """Some of the fields, with no trace of the others."""


Held = TypeVar("Held", bound=FieldPool[Any])


class Pooled(Mapping[str, Item], Generic[Item, Held]):
    """Fields in order of name, each of which is `loose` or in one of the `pools`."""

    def __init__(self, loose: Mapping[str, Item], pools: Sequence[Held] = ()) -> None:
        self.loose, self.pools = loose, [pool for pool in pools if pool.runs.names]

    @classmethod
    def of(cls, fields: Mapping[str, Item]) -> "Pooled[Item, Held]":
        """Any fields, which are all loose if they come in a plain dict."""
        return fields if isinstance(fields, Pooled) else Pooled(fields)

    @classmethod
    def aligned(cls, parts: Sequence["Pooled[Item, Held]"]) -> Sequence["Pooled[Item, Held]"]:
        """The same parts, such that a field is in the same kind of pool in all that have it, or else loose in all."""
        pools = [pool for part in parts for pool in part.pools]
        if not pools:
            return parts
        held = type(pools[0])
        kinds = {kind: set().union(*(pool.runs.names for pool in pools if pool.runs.kind == kind)) for kind in KINDS}
        pooled, mixed = kinds["numbers"] | kinds["texts"], kinds["numbers"] & kinds["texts"]
        for part in parts:
            for name in pooled.intersection(part.loose):
                if not ((kind := held.kind_of(part.loose[name])) and name in kinds[kind]):
                    mixed.add(name)
        pooled -= mixed
        return [part.loosening(mixed).pooling(pooled, held) for part in parts]

    def __getitem__(self, name: str) -> Item:
        if name in self.loose:
            return self.loose[name]
        pool, at = self._places[name]
        item: Item = self.pools[pool].item(at)
        return item

    def __contains__(self, name: object) -> bool:
        return name in self.loose or name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(sorted([*self.loose, *(name for pool in self.pools for name in pool.runs.names)]))

    def __len__(self) -> int:
        return len(self.loose) + sum(len(pool.runs.names) for pool in self.pools)

    def plain(self) -> Mapping[str, Item]:
        """The same fields, as a plain dict if none is pooled."""
        return self if self.pools else self.loose

    def of_kind(self, kind: Kind) -> list[Held]:
        """The pools of one kind."""
        return [pool for pool in self.pools if pool.runs.kind == kind]

    def without(self, names: Set[str]) -> "Pooled[Item, Held]":
        """The other fields."""
        pools = [
            pool if names.isdisjoint(pool.runs.names) else pool.only(~pool.runs.among(names)) for pool in self.pools
        ]
        return Pooled({name: item for name, item in self.loose.items() if name not in names}, pools)

    def updated(self, items: Mapping[str, Item]) -> "Pooled[Item, Held]":
        """The same fields with these, which are loose, in place of any of their names."""
        if not items:
            return self
        others = self.without(items.keys())
        return Pooled(dict(sorted({**others.loose, **items}.items())), others.pools)

    def loosening(self, names: Set[str]) -> "Pooled[Item, Held]":
        """The same fields, with any of these taken out of their pools."""
        # They are copied out first, or each would keep its whole pool in memory.
        own = [pool.only(pool.runs.among(names)) for pool in self.pools if not names.isdisjoint(pool.runs.names)]
        return self.updated({name: pool.item(at) for pool in own for at, name in enumerate(pool.runs.names)})

    def pooling(self, names: Set[str], held: type[Held]) -> "Pooled[Item, Held]":
        """The same fields, with any of these that are loose put into new pools."""
        moved: dict[Kind | None, dict[str, Item]] = {}
        for name, item in self.loose.items():
            moved.setdefault(held.kind_of(item) if name in names else None, {})[name] = item
        return Pooled(moved.pop(None, {}), [*self.pools, *map(held.of, moved.values())])

    @cached_property
    def _places(self) -> dict[str, tuple[int, int]]:
        return {name: (index, at) for index, pool in enumerate(self.pools) for at, name in enumerate(pool.runs.names)}


def _with_shared_labels(
    values: Sequence[Narrow], lists: Sequence[Labels | None]
) -> tuple[Sequence[Narrow], Labels | None]:
    if lists[0] is None:
        return values, None
    labels, positions = unite(lists)
    return [recode(wide_codes(own), moved) for own, moved in zip(values, positions, strict=True)], labels


def _gathered(arrays: Sequence[NDArray[Any]], spans: Sequence[Spans], size: int) -> NDArray[Any]:
    """A fresh array of `size` entries, which the spans of each of the `arrays` fill between them."""
    found = np.empty((size, *arrays[0].shape[1:]), np.result_type(*arrays))
    for array, own in zip(arrays, spans, strict=True):
        source = np.ascontiguousarray(array, found.dtype)
        _copy_spans(found.ravel().view(np.uint8), source.ravel().view(np.uint8), *own, found.strides[0])
    return found


@kernel
def _copy_spans(target: Bytes, source: Bytes, firsts: Rows, ends: Rows, places: Rows, width: int) -> None:
    """Entries are copied as `width` bytes each, so that one compiled loop serves every type."""
    for at in range(len(firsts)):
        span, to = source[firsts[at] * width : ends[at] * width], target[places[at] * width :]
        for byte in range(len(span)):
            to[byte] = span[byte]
