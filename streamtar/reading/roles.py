"""Which of the names in some events a stream's settings mean."""

from collections import Counter
from collections.abc import Iterator, Sequence

from streamtar.core.settings import Settings
from streamtar.errors import InputError


def fold(name: str) -> str:
    return name.strip().casefold()


class Roles:
    def __init__(self, settings: Settings, goals_required: bool = True) -> None:
        self.settings = settings
        self.goals_required = goals_required
        self.ignored = frozenset(settings.ignore)
        self.needed = {*settings.goals, *filter(None, [settings.time_field])}  # even inside an ignored object
        self._named = self.needed | settings.types.keys() | self.ignored
        self._by_fold = {fold(name): name for name in (*settings.types, *settings.ignore, *self.needed)}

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
