"""Which of the names in some events a stream's settings mean."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from streamtar.core.settings import Settings
from streamtar.errors import InputError


def fold(name: str) -> str:
    """A name without its case and padding, for comparing."""
    return name.strip().casefold()


class Roles:
    """Says which fields are goals, the time, the weight or ignored. Without `goals_required`, rows need no goal."""

    def __init__(self, settings: Settings, goals_required: bool = True) -> None:
        self.settings = settings
        self.goals_required = goals_required
        self.ignored = frozenset(settings.ignore)
        # These are read even inside an ignored object.
        self.needed = {*settings.outcome_fields, *filter(None, [settings.time_field, settings.count_field])}
        self._named = self.needed | settings.types.keys() | self.ignored
        self._by_fold = {fold(name): name for name in (*settings.types, *settings.ignore, *self.needed)}
        self._hidden = frozenset(map(fold, self.ignored))
        self._hidden_inside: dict[str, list[str]] = {}
        for hidden in self._hidden:
            for parent in lineage(hidden.rpartition(".")[0]):
                self._hidden_inside.setdefault(parent, []).append(hidden)

    def within(self, path: Sequence[str]) -> "Roles":
        """The roles for events found under `path`. A field may be ignored with or without those keys before it."""
        prefixes = [fold(".".join(path[start:end])) + "." for start, end in combinations(range(len(path) + 1), 2)]
        inner = [name[len(prefix) :] for name in self._hidden for prefix in prefixes if name.startswith(prefix)]
        return Roles(self.settings.model_copy(update={"ignore": (*self.ignored, *inner)}), self.goals_required)

    def hides(self, name: str) -> bool:
        """Whether a field is, or lies in, one that is ignored in any letter case. Goals and the time field stay."""
        return not self._hidden.isdisjoint(lineage(fold(name))) and self._by_fold.get(fold(name)) not in self.needed

    def ignored_inside(self, name: str) -> list[str]:
        """The ignored names that lie inside a field, folded."""
        return self._hidden_inside.get(fold(name), []) if self._hidden_inside else []

    def ignores(self, name: str) -> bool:
        """Whether a field is, or lies in, one that is ignored under exactly that spelling."""
        return bool(self.ignored) and name not in self.needed and not self.ignored.isdisjoint(lineage(name))

    def drops(self, name: str) -> bool:
        """Whether a field can go unread, with all that is nested in it."""
        return self.ignores(name) and not any(fold(name) in lineage(fold(kept)) for kept in self.needed)

    def meant_by(self, name: str) -> str | None:
        """The name in the settings that matches this one, or an ignored parent of it, in another case."""
        if name in self.needed:
            return None
        folded = fold(name)
        meant = self._by_fold.get(folded)
        if meant not in self.needed and self.ignored:
            parents = (self._by_fold.get(parent) for parent in lineage(folded))
            meant = next((parent for parent in parents if parent in self.ignored), meant)
        return None if name in self._named and meant not in self.ignored else meant

    def tell_apart(self, names: Sequence[str]) -> list[str]:
        """A table's column names, with a repeated one as `id`, `id (2)`."""
        seen: Counter[str] = Counter()
        distinct = []
        for name in names:
            seen[name] += 1
            meant = self.meant_by(name) or name
            if seen[name] > 1 and meant in self.needed:
                raise InputError(f"two columns are named {name!r}; rename one of them")
            repeated = seen[name] > 1 and not self.ignores(meant)
            distinct.append(f"{name} ({seen[name]})" if repeated else name)
        return distinct


def lineage(name: str) -> Iterator[str]:
    """A name and the objects that it lies in.

    >>> list(lineage("a.b.c"))
    ['a.b.c', 'a.b', 'a']
    """
    while name:
        yield name
        name = name.rpartition(".")[0]
