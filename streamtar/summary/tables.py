"""The range tables: for every field, the outcome's sums by number bin, by text value, and where it is missing.

Guarantee: each field's entries, with what it evicted, add up to the sums of all events but those with a timestamp.
Memory: that of a `NumberTable` and a `TextTable` a field, and about `MAX_BINS_IN_ALL` bins among the finely binned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.columns.pools import KINDS, Pooled
from streamtar.summary.field_table import FieldTable as FieldTable
from streamtar.summary.measures import recentre
from streamtar.summary.pooled import TablePool

MAX_BINS_IN_ALL = 2**19  # 16 MB with one goal. Past 128 fields of full size, all such fields get coarser grids
MIN_BINS = 256  # a field may always have this many, and one that needs no more leaves its share to the others


@dataclass(frozen=True, slots=True)
class Tables:
    """Every field's table over the same events. A row of sums is laid out as `Measures` says."""

    centre: Floats  # by measure: what the sums are taken about
    total: Floats  # the sums over all events
    fields: Mapping[str, FieldTable]

    @classmethod
    def of(cls, events: Batch, terms: Floats, centre: Floats, like: "Tables | None") -> "Tables":
        """Tally events. Numbers go straight to the levels of `like`, the tables that these will join."""
        levels = {name: level for name, level, _ in like._grids()} if like else {}
        total = np.array([sums.sum() for sums in terms.T])
        columns = (events.compact() if events.stored.pools else events).stored
        loose = {name: FieldTable.of(cells, terms, levels.get(name, 0), total) for name, cells in columns.loose.items()}
        pools = [TablePool.tally(cells, terms, levels, total) for cells in columns.pools]
        return cls(centre, total, Pooled(loose, pools).plain())

    @classmethod
    def merge(cls, parts: Sequence["Tables"], bins: int, categories: int) -> "Tables":
        """The tables of all the parts' events, with at most so many bins and texts a field."""
        centre = max(parts, key=lambda part: part.total[0]).centre
        merged = cls._merged([part.about(centre) for part in parts if part.total[0]] or parts[:1], bins, categories)
        # A field that once needed many bins always will, so this share only falls, whatever the order of events.
        fine = sum(1 for _, level, size in merged._grids() if level or size > MIN_BINS)
        if (share := max(MIN_BINS, MAX_BINS_IN_ALL // max(fine, 1))) < bins:
            merged = cls._merged([merged], share, categories)
        return cls(centre, merged.total, merged.fields)

    @classmethod
    def _merged(cls, parts: Sequence["Tables"], bins: int, categories: int) -> "Tables":
        stored, totals = Pooled.aligned([part.stored for part in parts]), [part.total for part in parts]
        by_kind = ([part.of_kind(kind) for part in stored] for kind in KINDS)
        pools = [TablePool.merge(alike, totals) for alike in by_kind if any(alike)]
        # Coarsening and evicting are rare, and are left to each field's own table.
        overfull = {name for pool in pools for name in pool.overfull(bins, categories)}
        sources = [part if overfull else part.loose for part in stored]
        absent = [(own, FieldTable(None, None, 0.0, total)) for own, total in zip(sources, totals, strict=True)]
        loose = {
            name: FieldTable.merge([own.get(name, blank) for own, blank in absent], bins, categories)
            for name in sorted(overfull.union(*(part.loose for part in stored)))
        }
        fields = Pooled[FieldTable, TablePool]({}, pools).updated(loose)
        return cls(parts[0].centre, np.sum(totals, axis=0), fields.plain())

    def about(self, centre: Floats) -> "Tables":
        """The same tables with their sums taken about another centre."""
        shift = self.centre - centre
        if not shift.any():
            return self
        loose = {name: table.shifted(shift) for name, table in self.stored.loose.items()}
        fields = Pooled(loose, [pool.shifted(shift) for pool in self.stored.pools]).plain()
        return Tables(centre, recentre(self.total, shift), fields)

    def counts(self) -> dict[str, float]:
        """How many events have each field."""
        counts = {name: float(self.total[0] - table.missing[0]) for name, table in self.stored.loose.items()}
        for pool in self.stored.pools:
            counts.update(zip(pool.runs.names, (self.total[0] - pool.missing[:, 0]).tolist(), strict=True))
        return counts

    @property
    def stored(self) -> Pooled[FieldTable, TablePool]:
        """The fields' tables as they are stored, for work that should not take each out of its pool."""
        return Pooled.of(self.fields)

    @property
    def nbytes(self) -> int:
        """The bytes of all bins and texts. It is the same whichever fields are pooled."""
        loose = (kind for table in self.stored.loose.values() for kind in (table.numbers, table.texts) if kind)
        return sum(kind.nbytes for kind in loose) + sum(pool.nbytes for pool in self.stored.pools)

    def _grids(self) -> list[tuple[str, int, int]]:
        """For each field with numbers: its name, its level, and how many bins it has."""
        grids = [(name, f.numbers.level, len(f.numbers.edges)) for name, f in self.stored.loose.items() if f.numbers]
        for pool in self.stored.of_kind("numbers"):
            grids += zip(pool.runs.names, pool.levels.tolist(), pool.runs.sizes.tolist(), strict=True)
        return grids
