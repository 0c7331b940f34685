"""Which fields a body keeps when its keys are data, as Kubernetes' labels are, and there are more than `max_fields`."""

import heapq
from collections.abc import Iterable

from streamtar.core.reports import MAX_EXAMPLES, Retired
from streamtar.reading.limits import MAX_NAME_LENGTH, Limits
from streamtar.reading.roles import Roles, fold, lineage


def commonest(fields: Iterable[tuple[str, int]], roles: Roles, limits: Limits) -> tuple[list[int], Retired | None]:
    """The ascending positions of the `max_fields` fields to keep, and a report on the others that are not ignored.

    Each field is given as its name and how many values it has; of equals, the earlier stays. What the settings name
    always stays. Memory follows the fields that are kept. Unless `limits.thins_fields`, too many are a LimitError.
    """
    named = {parent for name in (*roles.needed, *roles.settings.types) for parent in lineage(fold(name))}
    outcomes = tuple(f"{fold(name)}." for name in roles.settings.outcome_fields)  # a condition reads what is nested
    kept: list[tuple[bool, int, int, str]] = []  # a heap, with the first to go on top
    gone = values = 0
    examples: list[str] = []
    for position, (name, count) in enumerate(fields):
        if roles.drops(name):
            continue
        folded = fold(name)
        entry = (folded in named or folded.startswith(outcomes), count, -position, name)
        if len(kept) < limits.max_fields:
            heapq.heappush(kept, entry)
            continue
        is_named, its_values, _, rarest = heapq.heappushpop(kept, entry)
        if is_named or not limits.thins_fields:
            limits.check_shape(0, len(kept) + 1)
        gone, values = gone + 1, values + its_values
        if len(examples) < MAX_EXAMPLES and len(rarest) <= MAX_NAME_LENGTH and not roles.hides(rarest):
            examples.append(rarest)
    return sorted(-entry[2] for entry in kept), Retired(gone, values, tuple(examples)) if gone else None
