"""Notes on the fields that an answer could not use."""

from collections.abc import Iterator

from streamtar.core.grammar import quoted
from streamtar.core.queries import Selection
from streamtar.core.times import are_in_doubt
from streamtar.errors import suggest
from streamtar.evidence.evidence import Evidence
from streamtar.summary.fields import Field
from streamtar.summary.probe import Probe

MAX_NAMED = 5  # fields in one note; `describe` lists them all


def field_notes(evidence: Evidence, selection: Selection, is_empty: bool) -> Iterator[str]:
    """Yield a note on a time field without times, on dates in doubt and, if nothing is listed, on unused fields."""
    whole = evidence.whole
    if (name := whole.settings.time_field) and not (name in whole.fields and whole.fields[name].table.instants):
        yield f"Windows of time cannot be asked for: {why_no_times(whole)}.".replace("?.", "?")
    if doubted := [other for other in whole.timestamps if other != name and _is_in_doubt(whole.fields[other], whole)]:
        yield f"Dates in {_listed(doubted)} may have the day or the month first, so no day is used; set day_first."
    if is_empty and not selection.attributes:
        fields = evidence.fields.values()
        unused = [f for f in fields if f.unused and not f.source and f.name not in selection.exclude]
        if identifiers := [f.name for f in unused if f.type != "timestamp" and not f.offers_values]:
            yield f"Set aside, since hardly any value repeats: {_listed(identifiers)}."
        constants = [f.name for f in unused if f.type != "timestamp" and f.offers_values]
        if constants and not evidence.attributes(selection):
            yield f"Set aside, since each has only one value: {_listed(constants)}."


def why_no_times(evidence: Evidence) -> str:
    """Why the time field dates no event."""
    name = evidence.settings.time_field or ""
    if name not in evidence.fields:
        return f"no event has a readable time in {name!r}{suggest(name, evidence.timestamps or evidence.fields)}"
    if _is_in_doubt(evidence.fields[name], evidence):
        return f"the dates in {name!r} may have their day or their month first, and day_first is not set"
    return f"the times in {name!r} have no date"


def _is_in_doubt(field: Field, evidence: Evidence) -> bool:
    weekday = evidence.fields.get(f"{field.name}.weekday")
    is_settled = weekday and weekday.day_first is not None and field.name != evidence.settings.time_field
    if is_settled or evidence.settings.day_first is not None:
        return False
    return are_in_doubt(Probe.of(field.table, field.sampled).texts)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(map(quoted, names[:MAX_NAMED])) + more
