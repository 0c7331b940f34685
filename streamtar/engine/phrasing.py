"""Conditions in words and in SQL, as suits one stream's fields."""

from collections.abc import Sequence

from streamtar.answers.sql import to_sql
from streamtar.core.conditions import Predicate
from streamtar.core.grammar import to_text
from streamtar.evidence.evidence import Evidence


class Phrasing:
    """Writes whole numbers with both ends included, and weekdays by name."""

    def __init__(self, evidence: Evidence) -> None:
        self._whole = evidence.whole

    def text(self, conditions: Sequence[Predicate]) -> str:
        """The conjunction in the grammar that `given` and watches read."""
        names = {name for condition in conditions for name in condition.attributes}
        fields = [field for name in names if (field := self._whole.fields.get(name))]
        whole = {field.name: field.span for field in fields if field.is_whole}
        return to_text(conditions, whole, {f"{name}.weekday" for name in self._whole.timestamps})

    def sql(self, conditions: Sequence[Predicate]) -> str:
        """The conjunction as the body of a WHERE clause."""
        return to_sql(conditions, self._whole.timestamps)
