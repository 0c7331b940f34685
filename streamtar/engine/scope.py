"""The events that a question is about, as SQL, and where SQL cannot single them out."""

from dataclasses import dataclass

from streamtar.core.conditions import Missing, Predicate
from streamtar.core.queries import Query
from streamtar.engine.phrasing import Phrasing
from streamtar.evidence.evidence import Evidence
from streamtar.history.history import History

NO_TIME_FIELD = "It leaves out the window, since the stream has no time field, and so it also selects other events."
NO_TIMES = "It leaves out the window, whose events have no times, and so it also selects other events."
ROUGH_TIMES = "It gives the window as a stretch of time, which may hold other events too, or lack a few."


@dataclass(frozen=True, slots=True)
class Scope:
    """The SQL tests that narrow a table to a question's events. The `caveat` says how they fall short, if they do."""

    tests: tuple[str, ...] = ()
    caveat: str | None = None

    @classmethod
    def of(cls, query: Query, evidence: Evidence, history: History, skipped: int) -> "Scope":
        """The scope of a query whose events are those of `evidence`, on a stream that `skipped` so many rows."""
        phrasing, time_field = Phrasing(evidence), evidence.whole.settings.time_field
        conditions: list[Predicate] = [*evidence.given]
        if (outcome := evidence.whole.fields.get(query.minimize or query.maximize or "")) and outcome.report().missing:
            conditions.append(Missing(outcome.name, missing=False))
        tests, caveats = [phrasing.sql(conditions)] if conditions else [], []
        if (window := history.window(query)) and not time_field:
            caveats.append(NO_TIME_FIELD)
        elif window and time_field:
            stretch, exact = (window, True) if window.by_time else history.in_time(window)
            tests += phrasing.during(time_field, stretch) if stretch else []
            caveats += [] if exact else [ROUGH_TIMES if stretch else NO_TIMES]
        if skipped:
            caveats.append(f"It may also select rows that the stream skipped, of which there are {skipped:,}.")
        return cls(tuple(tests), " ".join(caveats) or None)

    def around(self, sql: str) -> str:
        """A filter narrowed to this scope, with the caveat as a comment."""
        return " AND ".join([sql, *self.tests]) + (f" /* {self.caveat} */" if self.caveat else "")
