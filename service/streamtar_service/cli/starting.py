"""A quick start, and a word about a slow one."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, wraps
from pathlib import Path

YOUNG_OBJECTS = 200_000  # between collections. With Python's 700, numba spends a sixth of its time on them
MAX_SMALL_BYTES = 2**15  # about 500 rows of 12 fields, which plain Python learns before numba could be loaded
MAX_PLAIN_ENTRIES = 2**21  # a second or two of plain loops, in case a small file unpacks to many events
TEXT_FILES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".log")
COMPILING_AHEAD = f"import {__name__} as starting; starting.compile_ahead()"
COMPILING = "Compiling the engine for this machine. That takes some seconds, and later runs reuse it."


@contextmanager
def importing() -> Iterator[None]:
    """For a process's imports. What they make lasts as long as it does, so it is never searched for garbage."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin as they start, and our matrices are tiny
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For work that makes many lasting objects and little garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(YOUNG_OBJECTS, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def starting_quickly(command: Callable[[Namespace], None]) -> Callable[[Namespace], None]:
    """For a command that learns files. Small ones need no compiled code, so a first try is as quick as any other."""

    @wraps(command)
    def run(given: Namespace) -> None:
        from streamtar.core.compiling import interpreting

        paths = list(map(Path, given.files))
        are_files = bool(paths) and all(path.is_file() for path in paths)
        is_small = are_files and sum(path.stat().st_size for path in paths) <= MAX_SMALL_BYTES
        plain = MAX_PLAIN_ENTRIES if is_small else 0
        with collecting_rarely(), announcing_compilation(), sharing_compilation(), interpreting(plain):
            command(given)

    return run


def spare_pandas(files: Sequence[str]) -> None:
    """Keep pyarrow from importing pandas, which takes as long as all the rest, if the files are text.

    pyarrow looks for it once, and then does without for the life of the process. Only typed tables may need it, for
    times in nanoseconds.
    """
    if files and all(name.lower().removesuffix(".gz").endswith(TEXT_FILES) for name in files):
        _do_without_pandas()


def _do_without_pandas() -> None:
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _WithoutPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)


class _WithoutPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Tell a terminal, once, if a loop has to be compiled. One that comes from numba's cache says nothing."""
    from streamtar.core.compiling import announcing

    @cache
    def announce() -> None:
        if sys.stderr.isatty():
            print(COMPILING, file=sys.stderr, flush=True)

    with announcing(announce):
        yield


@contextmanager
def sharing_compilation() -> Iterator[None]:
    """Once a loop has to be compiled, let a second process compile the later ones, since numba uses only one core.

    They meet in numba's cache alone, so if that process fails, this one just has more to compile.
    """
    from streamtar.core.compiling import announcing

    @cache
    def start() -> None:
        from subprocess import DEVNULL, Popen

        if _cores() > 1:
            with suppress(OSError):
                second = Popen([sys.executable, "-Pc", COMPILING_AHEAD], stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
                stack.enter_context(second)
                stack.callback(second.terminate)

    with ExitStack() as stack, announcing(start):
        yield


def compile_ahead() -> None:
    """The second process's work."""
    os.nice(19)  # so that it takes no time from the first, if no other core is free
    gc.disable()  # it lives for seconds
    _do_without_pandas()
    from streamtar.core.compiling import compile_backwards
    from streamtar.warming import rehearse

    compile_backwards(rehearse)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
