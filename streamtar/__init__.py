"""A streaming treatment learner: the shortest conditions under which outcomes are best or worst.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamtar.answers.answer import Answer
    from streamtar.answers.explanation import Explanation
    from streamtar.answers.treatment import Treatment
    from streamtar.classifier import SawtoothClassifier
    from streamtar.core.averages import RunningAverage, implied_pseudocount, laplace
    from streamtar.core.conditions import Has, Interval, Missing, Values
    from streamtar.core.explanations import Cause
    from streamtar.core.queries import Query
    from streamtar.core.settings import Settings
    from streamtar.engine.view import View
    from streamtar.errors import (
        FormatError,
        InputError,
        LimitError,
        MergeError,
        QueryError,
        SettingsError,
        StreamtarError,
    )
    from streamtar.learner import TreatmentLearner
    from streamtar.warming import warm_up

__all__ = [
    "Answer",
    "Cause",
    "Explanation",
    "FormatError",
    "Has",
    "InputError",
    "Interval",
    "LimitError",
    "MergeError",
    "Missing",
    "Query",
    "QueryError",
    "RunningAverage",
    "SawtoothClassifier",
    "Settings",
    "SettingsError",
    "StreamtarError",
    "Treatment",
    "TreatmentLearner",
    "Values",
    "View",
    "implied_pseudocount",
    "laplace",
    "warm_up",
]

_HOMES = {
    "answers.answer": ("Answer",),
    "answers.explanation": ("Explanation",),
    "answers.treatment": ("Treatment",),
    "classifier": ("SawtoothClassifier",),
    "core.averages": ("RunningAverage", "implied_pseudocount", "laplace"),
    "core.conditions": ("Has", "Interval", "Missing", "Values"),
    "core.explanations": ("Cause",),
    "core.queries": ("Query",),
    "core.settings": ("Settings",),
    "engine.view": ("View",),
    "errors": tuple(name for name in __all__ if name.endswith("Error")),
    "learner": ("TreatmentLearner",),
    "warming": ("warm_up",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"streamtar.{module}"), name)
    raise AttributeError(f"module 'streamtar' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
