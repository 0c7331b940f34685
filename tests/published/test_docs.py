import doctest
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["methods.md", "river.md"])
def test_the_examples_run_as_shown(page):
    results = doctest.testfile(str(Path(__file__).parents[2] / "docs" / page), module_relative=False)
    assert results.attempted
    assert not results.failed
