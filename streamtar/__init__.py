"""A streaming treatment learner: the shortest conditions under which outcomes are best or worst.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamtar.averages import RunningAverage, implied_pseudocount, laplace
    from streamtar.classifier import SawtoothClassifier
    from streamtar.conditions import Interval, Missing, Values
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
    from streamtar.query import Query
    from streamtar.settings import Settings
    from streamtar.treatment import Answer, Treatment
    from streamtar.view import View
    from streamtar.warming import warm_up

__all__ = [
    "Answer",
    "FormatError",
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

# Lightest first.
_MODULES = ("errors", "averages", "query", "settings", "conditions", "treatment", "learner", "warming", "classifier")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"streamtar.{module}"), name, None):
                return found
    raise AttributeError(f"module 'streamtar' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
