"""Conditions in words and in SQL, as suits one stream's fields."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from streamtar.answers.sql import SqlWriter
from streamtar.core.conditions import Predicate
from streamtar.core.grammar import to_text
from streamtar.core.reports import WatchReport
from streamtar.core.spelling import DATE_SUFFIX, WEEKDAY_SUFFIX
from streamtar.evidence.evidence import Evidence
from streamtar.history.windows import Window


class Phrasing:
    """Writes whole numbers with both ends included, days as days, and durations with their unit."""

    def __init__(self, evidence: Evidence) -> None:
        self._whole = evidence.whole
        self._writer = SqlWriter(self._whole)

    def text(self, conditions: Sequence[Predicate]) -> str:
        """The conjunction in the grammar that `given` and watches read."""
        names = {name for condition in conditions for name in condition.attributes}
        fields = [field for name in names if (field := self._whole.fields.get(name))]
        whole = {field.name: field.span for field in fields if field.is_whole}
        durations = [field.name for field in fields if field.has_durations]
        return to_text(conditions, whole, self._whole.clock_attributes, durations)

    def sql(self, conditions: Sequence[Predicate]) -> str:
        """The conjunction as the body of a WHERE clause."""
        return self._writer.where(conditions)

    def during(self, time_field: str, window: Window) -> list[str]:
        """The SQL tests that an event lies in a window of time."""
        return self._writer.during(time_field, window.low, window.high)


def with_day_names(watch: WatchReport, whole: Callable[[], Evidence]) -> WatchReport:
    """A watch whose label names weekdays and dates. The costly evidence is only asked for if it has one."""
    if not any(condition.attribute.endswith((WEEKDAY_SUFFIX, DATE_SUFFIX)) for condition in watch.conditions):
        return watch
    return replace(watch, label=to_text(watch.conditions, days=whole().clock_attributes))
