"""The commands that change a stream without sending it events."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from streamtar.core.aims import split_pairs
from streamtar.errors import QueryError
from streamtar_service.cli import remote
from streamtar_service.cli.parser import UsageError
from streamtar_service.cli.sources import load, save
from streamtar_service.cli.terminal import write


def reconfigure(given: Namespace) -> None:
    """`streamtar reconfigure`: replace the `ignore` or `types` of a stream, or of a saved summary in its file."""
    change = _change(given)
    if given.target.startswith(("http://", "https://")):
        with remote.existing(given.target, given) as stream:
            settings = stream.reconfigure(**change)
    else:
        learner = load(Path(given.target))
        settings = learner.reconfigure(**change)
        save(learner, Path(given.target))
    types = ", ".join(f"{name}={kind}" for name, kind in settings.types.items())
    write(f"ignore: {', '.join(settings.ignore) or 'none'}\ntypes: {types or 'none'}")


def _change(given: Namespace) -> dict[str, Any]:
    """The keywords of `reconfigure` that the flags give."""
    change: dict[str, Any] = {}
    if "new_ignore" in given:
        change["ignore"] = list(filter(None, given.new_ignore))
    if "new_types" in given:
        try:
            change["types"] = dict(split_pairs(list(filter(None, given.new_types)), "--types", "number|category"))
        except QueryError as error:
            raise UsageError(str(error)) from None
    if not change:
        raise UsageError("give --ignore, --types or both")
    return change
