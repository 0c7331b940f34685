"""Flags from pydantic models. Their values stay text, for the model to check and convert."""

from argparse import SUPPRESS, Namespace, _ActionsContainer
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel


def add_flags(group: _ActionsContainer, model: type[BaseModel]) -> None:
    """A flag for each field, under the name that it has in a URL, with dashes or underscores.

    A flag that the command already has keeps its own form.
    """
    for name, field in model.model_fields.items():
        if f"--{name}" in group._option_string_actions:
            continue
        public, kinds = field.alias or name, (field.annotation, *get_args(field.annotation))
        options: dict[str, Any] = {"metavar": public.rpartition("_")[2].upper()}
        if any(get_origin(kind) is tuple for kind in kinds):
            options["action"] = "append"
        elif get_origin(field.annotation) is Literal:
            options["metavar"] = "|".join(map(str, get_args(field.annotation)))
        elif bool in kinds:
            options = {"nargs": "?", "const": "true", "metavar": "true|false"}
        shown = "" if field.default in (None, ()) else f" Default: {field.default}."
        text = (field.description or "") + (" Repeatable." if "action" in options else shown)
        add_flag(group, public, text, dest=name, **options)


def add_flag(group: _ActionsContainer, name: str, text: str, **options: Any) -> None:
    """A flag that is absent from the result unless it is given, so that other defaults apply."""
    options = {"dest": name, "default": SUPPRESS, **options}
    group.add_argument(f"--{name.replace('_', '-')}", help=text.replace("%", "%%"), **options)
    if "_" in name:
        group.add_argument(f"--{name}", help=SUPPRESS, **options)


def given_for(model: type[BaseModel], given: Namespace) -> dict[str, Any]:
    """The values of those flags that were given and are fields of `model`."""
    return {name: value for name, value in vars(given).items() if name in model.model_fields}
