"""Loops that numba compiles on first use, and that a small job may run as plain Python instead.

Importing numba and loading its cache take longer than a few hundred events do in plain Python. So a loop must mean the
same either way: it widens bytes before it multiplies them, and it squares with `np.square`, since `** 2` rounds
differently. `tests/core/test_compiling.py` compares every call both ways.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property, partial, update_wrapper
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(slots=True)
class _Allowance:
    entries: int  # of arrays, that loops may still be handed in plain Python
    calls: list["Call"] | None
    is_running: bool = False  # a plain loop is, and so those that it calls are plain too


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)
_announce: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("announce", default=())


class Kernel:
    """A function, and the compiled form of it that `build` makes when it is first needed."""

    def __init__(self, plain: Callable[..., Any], build: Callable[[], Any]) -> None:
        self.plain, self._build = plain, build
        update_wrapper(self, plain)

    def __call__(self, *arguments: Any) -> Any:
        """Run it, compiled unless `interpreting` allows otherwise."""
        if allowance := _allowance.get():
            if allowance.is_running:
                return self.plain(*arguments)
            allowance.entries -= sum(getattr(argument, "size", 1) for argument in arguments)
            if allowance.entries >= 0:
                return self._interpret(allowance, arguments)
        return self.compiled(*arguments)

    @cached_property
    def compiled(self) -> Any:
        """numba's object. It compiles itself, or loads itself from the cache, for each new type of arguments."""
        return self._build()

    @property
    def _numba_type_(self) -> Any:
        """What numba takes it for, where another loop calls it."""
        from numba.core.registry import cpu_target

        compiled = self.compiled
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(compiled)

    def _interpret(self, allowance: _Allowance, arguments: tuple[Any, ...]) -> Any:
        allowance.is_running = True
        if allowance.calls is not None:
            allowance.calls.append((self, arguments))
        try:
            with np.errstate(all="ignore"):  # as in compiled code, hashes wrap around and 1 / 0 is infinite
                return self.plain(*map(_as_numpy, arguments))
        finally:
            allowance.is_running = False


class Helper(Kernel):
    """A function whose compiled form only compiled loops call."""

    def __call__(self, *arguments: Any) -> Any:
        """Run it as plain Python."""
        return self.plain(*arguments)


Call: TypeAlias = tuple[Kernel, tuple[Any, ...]]


def kernel(function: Function) -> Function:
    """Compile a loop. It releases the GIL, so that a search and an ingest run side by side."""
    return cast("Function", Kernel(function, partial(_jit, function)))


def inlined(function: Function) -> Function:
    """Let compiled loops call a function, which stays plain Python for every other caller."""
    return cast("Function", Helper(function, partial(_jit, function, no_cpython_wrapper=True)))


def borrowing(function: Function) -> Function:
    """As `inlined`, for a function that takes arrays and neither makes nor returns any.

    numba then counts no references to them, and makes no call. Either would cost more than a short function's work.
    """
    build = partial(_jit, function, no_cpython_wrapper=True, forceinline=True, _nrt=False)
    return cast("Function", Helper(function, build))


def compiled_as(build: Callable[[], Any]) -> Callable[[Function], Function]:
    """Have compiled loops call, in place of a function, the numba intrinsic that `build` returns."""

    def decorate(function: Function) -> Function:
        return cast("Function", Helper(function, build))

    return decorate


@contextmanager
def interpreting(entries: int, calls: list[Call] | None = None) -> Iterator[None]:
    """Run this thread's loops as plain Python, until they have been handed arrays of so many entries in all.

    Each call that runs so is added to `calls`.
    """
    token = _allowance.set(_Allowance(entries, calls) if entries else None)
    try:
        yield
    finally:
        _allowance.reset(token)


def compile_backwards(job: Callable[[], object]) -> None:
    """Run a small job in plain Python, and then compile its loops into numba's cache, the last one first.

    Another process, which meanwhile compiles them as it comes to them, finds the later ones done.
    """
    from numba import typeof

    calls: list[Call] = []
    with interpreting(sys.maxsize, calls):
        job()
    for loop, types in reversed(dict.fromkeys((loop, tuple(map(typeof, given))) for loop, given in calls)):
        loop.compiled.compile(types)


@contextmanager
def announcing(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` whenever this thread has to compile a loop, which it need not if numba's cache has it."""
    token = _announce.set((*_announce.get(), announce))
    try:
        yield
    finally:
        _announce.reset(token)


def _jit(function: Callable[..., Any], **options: bool) -> Any:
    import numba

    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # nowhere is writable: compile anew in each process
        compiled.enable_caching()
    _listen()
    return compiled


@cache
def _listen() -> None:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            for announce in _announce.get():
                announce()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())


def _as_numpy(argument: Any) -> Any:
    """Floats as NumPy's, also in a named tuple. Python's own would raise where a division gives infinity or NaN."""
    if isinstance(argument, tuple) and hasattr(argument, "_make"):
        return argument._make(map(_as_numpy, argument))
    return np.float64(argument) if type(argument) is float else argument
