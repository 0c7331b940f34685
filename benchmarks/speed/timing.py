"""One way to time, and one way to print."""

import statistics
import time
from collections.abc import Callable


def seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The median of several runs."""
    taken = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        taken.append(time.perf_counter() - start)
    return statistics.median(taken)


def show_rate(path: str, rate: float, beside: str = "", other: float = 0.0, unit: str = "events/s") -> None:
    comparison = f"{rate / other:8.2f}x {beside} ({other:,.0f})" if other else ""
    print(f"{path:46}{rate:13,.0f} {unit:10}{comparison}", flush=True)


def show_time(path: str, taken: float, beside: str = "", other: float = 0.0) -> None:
    comparison = f"{other / taken:8.2f}x {beside} ({1000 * other:,.1f} ms)" if other else ""
    print(f"{path:46}{1000 * taken:13,.1f} {'ms':10}{comparison}", flush=True)
