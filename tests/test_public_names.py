import subprocess
import sys
from pathlib import Path

import pytest

import streamtar

NAMES = """
    Answer Cause Explanation FormatError Has InputError Interval LimitError MergeError Missing Query QueryError
    RunningAverage
    SawtoothClassifier Settings SettingsError StreamtarError Treatment TreatmentLearner Values View
    implied_pseudocount laplace warm_up
"""


def test_the_public_names():
    assert dir(streamtar) == streamtar.__all__ == NAMES.split()
    for name in streamtar.__all__:
        found = getattr(streamtar, name)
        assert (found.__name__, found.__module__.split(".")[0]) == (name, "streamtar")


def test_the_reference_lists_each():
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text()
    assert [name for name in streamtar.__all__ if f"`{name}`" not in reference] == []


def test_other_names_are_absent():
    with pytest.raises(AttributeError, match="Evidence"):
        _ = streamtar.Evidence


def test_importing_the_package_loads_no_library():
    code = "import sys, streamtar; print(sorted({'numpy', 'pydantic', 'river'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
