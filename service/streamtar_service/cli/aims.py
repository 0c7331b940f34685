"""The settings that a command's flags mean."""

import csv
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

from streamtar.core.goals import Goal
from streamtar.core.settings import Settings
from streamtar.errors import SettingsError
from streamtar.reading import moot_settings
from streamtar_service.cli.parser import REPEATABLE, SETTINGS, UsageError

NO_GOAL = "name a goal: --minimize FIELD, --maximize FIELD, --best FIELD=VALUE or --order FIELD=WORST,...,BEST"


def flagged(given: Namespace) -> dict[str, Any]:
    """The settings that were given, and no others."""
    flags = vars(given)
    found = {name: flags[name] for name in (*SETTINGS, "ignore") if name in flags}
    mappings = {"goals": _goals(given), "types": dict(_pairs(given, "types"))}
    return found | {name: mapping for name, mapping in mappings.items() if mapping}


def new_settings(given: Namespace, first: Callable[[], Any]) -> Settings:
    """Without a goal among the flags, the first file's header has to mark one. `first` opens that file."""
    found = flagged(given)
    if "goals" not in found:
        marked = moot_settings(first(), given.charset)
        if not marked["goals"]:
            raise UsageError(NO_GOAL)
        found |= {"goals": marked["goals"], "ignore": [*marked["ignore"], *found.get("ignore", ())]}
    return Settings.of(**found)


def check_agrees(given: Namespace, settings: Settings, owner: str) -> None:
    """A stream or summary has its settings already. Flags may repeat them, but not differ."""
    found, fixed = flagged(given), settings.model_dump(mode="json")
    wanted = Settings.of(**(fixed | found))
    for name in found:
        if _gist(getattr(wanted, name)) != _gist(getattr(settings, name)):
            raise SettingsError(f"{owner} has other settings than the flags: its {name} is {fixed[name]!r}")


def _gist(value: Any) -> Any:
    """A flag cannot tell the class 1 from the class "1"."""
    if isinstance(value, dict):
        return {name: _gist(inner) for name, inner in value.items()}
    return (value.direction, value.bounds, value.labels) if isinstance(value, Goal) else value


def _goals(given: Namespace) -> dict[str, Any]:
    listed: list[tuple[str, dict[str, Any]]] = [
        *((name, {"direction": "min"}) for name in getattr(given, "minimize", ())),
        *((name, {"direction": "max"}) for name in getattr(given, "maximize", ())),
        *((name, {"best": value}) for name, value in _pairs(given, "best")),
        *((name, {"classes": _listed(values)}) for name, values in _pairs(given, "order")),
    ]
    goals = dict(listed)
    if len(goals) < len(listed):
        raise UsageError("a field is named in two goals")
    for name, ends in _pairs(given, "bounds"):
        if name not in goals:
            raise UsageError(f"--bounds names {name!r}, which needs --minimize or --maximize too")
        goals[name]["bounds"] = _listed(ends)
    return goals


def _pairs(given: Namespace, flag: str) -> Iterator[tuple[str, str]]:
    for text in getattr(given, flag, ()):
        name, _, value = text.partition("=")
        if not (name and value):
            raise UsageError(f"--{flag} takes {REPEATABLE[flag][0]}, not {text!r}")
        yield name, value


def _listed(text: str) -> list[str]:
    """Values between commas. One that holds a comma is in double quotes."""
    return [value.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for value in row]
