"""The settings that a command's flags mean."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from streamtar.core.aims import goals_agree, parse_goals, split_pairs
from streamtar.core.queries import OUTCOME_KINDS
from streamtar.core.settings import Settings
from streamtar.errors import QueryError, SettingsError
from streamtar.reading import moot_settings
from streamtar_service.cli.parser import GOALS, SETTINGS, UsageError

NO_GOAL = (
    "name a goal: --minimize FIELD, --maximize FIELD, --avoid CONDITION, --seek CONDITION, --best FIELD=VALUE "
    "or --order FIELD=WORST,...,BEST"
)


def flagged(given: Namespace) -> dict[str, Any]:
    """The settings that the flags give, as keywords for `Settings`. Those without a flag are absent."""
    flags = vars(given)
    found = {name: flags[name] for name in (*SETTINGS, "ignore") if name in flags}
    try:
        goals = parse_goals(**{name: flags[name] for name in GOALS if name in flags}, prefix="--")
        types = dict(split_pairs(flags.get("types", ()), "--types", "number|category"))
    except QueryError as error:
        raise UsageError(str(error)) from None
    return found | {name: mapping for name, mapping in {"goals": goals, "types": types}.items() if mapping}


def take_outcome(given: Namespace, has_goals: bool) -> dict[str, str]:
    """The outcome that the flags choose for one question, which is then no longer among them.

    The same flags name a new learner's goals. They choose an outcome only if the source `has_goals` already, as a
    stream or a saved summary does, and if there is just one of them.
    """
    flags = vars(given)
    if "files" not in flags:  # the command has no goal flags
        return {kind: flags[kind] for kind in OUTCOME_KINDS if kind in flags}
    named = [(kind, text) for kind in GOALS for text in flags.get(kind, ())]
    if not (has_goals and len(named) == 1 and named[0][0] in OUTCOME_KINDS):
        return {}
    del flags[named[0][0]]
    return dict(named)


def new_settings(given: Namespace, first: Callable[[], Any]) -> Settings:
    """The settings for a new learner. Without a goal flag, the header of the file that `first` opens must mark one."""
    found = flagged(given)
    if "goals" not in found:
        marked = moot_settings(first(), given.charset)
        if not marked["goals"]:
            raise UsageError(NO_GOAL)
        found |= {"goals": marked["goals"], "ignore": [*marked["ignore"], *found.get("ignore", ())]}
    return Settings.of(**found)


def check_agrees(given: Namespace, settings: Settings, owner: str) -> None:
    """Refuse flags that differ from the fixed `settings` of a stream or summary, which `owner` names."""
    found, fixed = flagged(given), settings.model_dump(mode="json")
    wanted = Settings.of(**(fixed | found))
    for name in found:
        ours, theirs = getattr(wanted, name), getattr(settings, name)
        if not (goals_agree(ours, theirs, compare_bounds=True) if name == "goals" else ours == theirs):
            raise SettingsError(f"{owner} has other settings than the flags: its {name} is {fixed[name]!r}")
