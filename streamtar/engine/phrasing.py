"""Conditions in words and in SQL, as suits one stream's fields."""

from collections.abc import Sequence

from streamtar.answers.sql import SqlWriter
from streamtar.core.conditions import Predicate
from streamtar.core.grammar import to_text
from streamtar.evidence.evidence import Evidence
from streamtar.history.windows import Window


class Phrasing:
    """Writes whole numbers with both ends included, days as days, and durations with their unit."""

    def __init__(self, evidence: Evidence) -> None:
        self._whole, self._given = evidence.whole, evidence.given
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

    def full_sql(self, conditions: Sequence[Predicate], window: Window | None = None) -> str | None:
        """As `sql`, within the question's `given` and its `window`. None if no field dates the window's events."""
        test, time_field = self.sql([*self._given, *conditions]), self._whole.settings.time_field
        if window is None:
            return test
        if not (time_field and window.by_time):
            return None
        return " AND ".join([test, *self._writer.during(time_field, window.low, window.high)])
