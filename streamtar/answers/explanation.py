"""What got worse, as a caller holds it."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from streamtar.answers import rows
from streamtar.answers.sheet import Sheet, figure, percent
from streamtar.core.explanations import Cause, ExplanationFields, Period

KINDS = {"rate": "its own outcome moved", "mix": "it became more common"}


@dataclass(frozen=True, slots=True, repr=False)
class Explanation(ExplanationFields):
    """The causes of a move between two windows. Print it as a table, or convert it."""

    def to_dict(self) -> dict[str, Any]:
        """The explanation as the service sends it."""
        return msgspec.json.decode(msgspec.json.encode(self), type=dict[str, Any])

    def to_frame(self, kind: Literal["polars", "pandas"] = "pandas") -> Any:
        """A row for each cause, with the columns of the service's `format=rows`."""
        return rows.of_causes(self, ()).as_frame(kind)

    def sheet(self) -> Sheet:
        """The causes as a table for people, with both windows below it."""
        change = "worse" if self.toward == "worst" else "better"
        heading = {
            "ok": f"What got {change}",
            "no_signal": f"Nothing clearly got {change}.",
            "empty": "Nothing to compare.",
        }
        columns = ["#", "segment", "outcome", "before", "after", "share before", "share after", "of the move", "how"]
        windows = [
            f"{name}: {self._period(period)}" for name, period in (("before", self.before), ("after", self.after))
        ]
        lines = [self._line(cause) for cause in self.causes]
        prose = frozenset(map(columns.index, ("segment", "outcome", "how")))
        return Sheet(heading[self.status], columns, lines, [*windows, *self.notes], prose)

    def __repr__(self) -> str:
        return self.sheet().as_text()

    def _repr_html_(self) -> str:
        return self.sheet().as_html()

    def _line(self, cause: Cause) -> list[str]:
        sides = cause.before, cause.after
        means = [self._mean(cause.outcome, side.mean) for side in sides]
        how = KINDS[cause.kind] if cause.before.count else "it is new"
        return [
            str(cause.rank),
            cause.text,
            cause.outcome,
            *means,
            *(percent(s.share) for s in sides),
            f"{cause.explains:.0%}",
            how,
        ]

    def _period(self, period: Period) -> str:
        stretch = f" from {period.start} to {period.end}" if period.start else ""
        means = "".join(f", {name} {self._mean(name, mean)}" for name, mean in period.means.items())
        return f"{period.events:,} events{stretch}{means}"

    def _mean(self, outcome: str, mean: float | None) -> str:
        return percent(mean) if outcome in self.shares else figure(mean)
