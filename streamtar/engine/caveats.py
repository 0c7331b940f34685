"""What a reader must know about an answer's outcomes before trusting it."""

from collections.abc import Iterator, Mapping

from streamtar.core.grammar import quoted
from streamtar.core.membership import covered_by
from streamtar.errors import suggest
from streamtar.evidence.evidence import Evidence

MANY_SKIPPED = 0.05  # of all rows; so many can hide a cause, since rows seldom go bad at random
MAX_CAUSES = 3  # that the note names; `describe` lists them all


def skipped_note(skipped: Mapping[str, int], rows: int) -> list[str]:
    """A note if many of a stream's rows were skipped. It learned `rows` others."""
    total = sum(skipped.values())
    if not total or total < MANY_SKIPPED * (total + rows):
        return []
    causes = sorted(skipped.items(), key=lambda pair: (-pair[1], pair[0]))[:MAX_CAUSES]
    why = "; ".join(f"{cause} ({count:,})" for cause, count in causes)
    return [f"{total:,} of {total + rows:,} rows ({total / (total + rows):.0%}) were skipped, and are left out: {why}."]


def outcome_notes(evidence: Evidence) -> Iterator[str]:
    """Yield a note for events without the outcome, for infinite outcomes, and for a goal on a field that never came."""
    yield from evidence.notes
    settings, whole = evidence.settings, evidence.whole
    for (name, goal), count in zip(settings.goals.items(), evidence.summary.clamped.tolist(), strict=True):
        if count and not goal.bounds:
            yield (
                f"{quoted(name)} was infinite in {count:,.0f} events. They count as a number beyond the finite ones, "
                "so means that include them only rank."
            )
    known = [*whole.fields, *whole.settings.field_goals, *filter(None, [settings.count_field])]
    for name in settings.outcome_fields:
        if name not in whole.settings.goals and not covered_by([name], known):
            yield f"No event has the field {name!r}, which defines the goal{suggest(name, known) or '.'}"
