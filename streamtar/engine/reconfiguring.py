"""Brings what is stored in line with a new `ignore` and new `types`, as far as if they had always held."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from streamtar.core.conditions import Interval, Missing
from streamtar.core.grammar import parse
from streamtar.core.reports import Retired
from streamtar.core.settings import Settings
from streamtar.drift.monitor import Monitor
from streamtar.engine.stream import Stream
from streamtar.reading.cells.scalars import CellRule, read_text
from streamtar.reading.limits import STEP_BYTES
from streamtar.reading.redaction import redact
from streamtar.reading.roles import Roles
from streamtar.summary.revision import Revision, Rewrite

REPEAT_MARK = re.compile(r" \(\d+\)$")  # a table's second column `id` is stored as `id (2)`, and ignored with the first


class Reconfiguration:
    """A change from the `old` settings to the `new`, which differ only in `ignore` and `types`."""

    def __init__(self, old: Settings, new: Settings) -> None:
        self._old, self._new = old, new
        self._before, self._roles = Roles(old), Roles(new)

    def revision(self, names: Iterable[str]) -> Revision:
        """What the change does to fields of these names."""
        names = set(names)
        removed = set(filter(self._hides, names))
        rewrites = {
            name: Rewrite(partial(self._reread, name), self._new.types.get(name) == "category")
            for name in names - removed
            if self._hides_inside(name) or self._is_retyped(name)
        }
        return Revision(self._new, removed, rewrites)

    def outdates(self, treatment: str) -> bool:
        """Whether a treatment may quote what is now ignored, or compares what is now a category with a number."""
        return any(
            self._hides(one.attribute)
            or (self._hides_inside(one.attribute) and not isinstance(one, Missing))
            or (isinstance(one, Interval) and self._new.types.get(one.attribute) == "category")
            for one in parse(treatment)
        )

    def apply(self, stream: Stream) -> Stream:
        """The stream under the new settings. The one that is given stays as it is."""
        stream.catch_up()
        names = stream.field_names.union(*(events.columns for events in stream.monitor.reference))
        revision = self.revision(names.union(*(shard.summary.field_names for shard in stream.shards.values())))
        changed = replace(
            stream,
            monitor=self._monitor(stream.monitor, revision),
            watches=tuple(watch for watch in stream.watches if not self.outdates(watch.treatment.text)),
            retired=self.retired(stream.retired),
            shards={
                name: replace(shard, summary=revision.summary(shard.summary), retired=self.retired(shard.retired))
                for name, shard in stream.shards.items()
            },
        )
        changed.revise(revision)
        return changed

    def _monitor(self, monitor: Monitor, revision: Revision) -> Monitor:
        def kept(treatment: str | None) -> str | None:
            return None if treatment and self.outdates(treatment) else treatment

        changes = tuple(
            replace(one, treatment=kept(one.treatment), new_treatment=kept(one.new_treatment))
            for one in monitor.changes
        )
        if monitor.model and monitor.model.treatment and self.outdates(monitor.model.treatment.text):
            return Monitor(seen=monitor.seen, events=monitor.events, changes=changes, reference_start=monitor.seen)
        return replace(monitor, changes=changes, reference=list(map(revision.batch, monitor.reference)))

    def retired(self, retired: Retired | None) -> Retired | None:
        """A report on retired fields, without the names that are now ignored."""
        return retired and replace(retired, examples=tuple(name for name in retired.examples if not self._hides(name)))

    def _hides(self, name: str) -> bool:
        return self._roles.hides(name) or self._roles.hides(REPEAT_MARK.sub("", name))

    def _hides_inside(self, name: str) -> bool:
        return bool({*self._roles.ignored_inside(name)} - {*self._before.ignored_inside(name)})

    def _is_retyped(self, name: str) -> bool:
        return self._old.types.get(name) != self._new.types.get(name)

    def _reread(self, name: str, text: str) -> str | float | None:
        kept: str | None = redact(text, name, self._roles) if self._hides_inside(name) else text
        if kept is None or not self._is_retyped(name):
            return kept
        cell = read_text(kept, CellRule(self._new.types.get(name), STEP_BYTES))
        return cell if type(cell) is float else kept
