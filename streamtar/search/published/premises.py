"""What both methods settle before they search."""

from streamtar.core.queries import Query
from streamtar.evidence.evidence import Evidence


def obstacle(evidence: Evidence, query: Query, needs_rows: bool) -> str | None:
    """Why there is nothing to search for, if that is so."""
    if not evidence.ranged_attributes(query):
        return "No attribute varies."
    if needs_rows and not len(evidence.rows):
        return "None of these events is in the sample."
    if needs_rows:
        lows, highs = evidence.rows.outcomes.min(axis=0), evidence.rows.outcomes.max(axis=0)
    else:
        lows, highs = evidence.extremes(winsorized=False)
    return "Every outcome is the same." if (lows == highs).all() else None


def caveats(query: Query) -> list[str]:
    """Notes on the settings that a published method leaves without effect."""
    if query.breadth == Query.model_fields["breadth"].default:
        return []
    return [f"breadth has no effect: {query.method} keeps its published score."]
