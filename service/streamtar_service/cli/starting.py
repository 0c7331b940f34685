"""A quick start, and a word about a slow one."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

YOUNG_OBJECTS = 200_000  # between collections. With Python's 700, imports and numba spend a sixth of their time on them
COMPILING = "Compiling the engine for this machine. That takes some seconds, and later runs reuse it."


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For work that makes many lasting objects and little garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(YOUNG_OBJECTS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Tell a terminal, once, if a loop has to be compiled. One that comes from numba's cache says nothing."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        is_due = sys.stderr.isatty()

        def on_start(self, _: object) -> None:
            if self.is_due:
                print(COMPILING, file=sys.stderr, flush=True)
            self.is_due = False

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
