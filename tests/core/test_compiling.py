"""Loops in plain Python against their compiled forms."""

import numpy as np

from streamtar.core.compiling import Kernel, interpreting


def halved(values, by):
    return values[0] / 2, 1.0 / by


def test_loops_are_plain_until_their_allowance_is_spent():
    loop = Kernel(halved, lambda: lambda *_: "compiled")
    with interpreting(25):
        found = [loop(np.ones(size), 0.0) for size in (10, 10, 10, 1)]
    assert found == [(0.5, np.inf), (0.5, np.inf), "compiled", "compiled"]
    assert loop(np.ones(1), 1.0) == "compiled"
