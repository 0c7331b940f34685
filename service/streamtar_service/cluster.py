"""Learns files on a Dask cluster: a summary for each file, merged in a tree.

Tasks pass only bytes and have no side effects, so Dask may run one again when a worker dies, and it counts once.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from streamtar.core.settings import Settings
from streamtar.errors import InputError, StreamtarError
from streamtar.learner import TreatmentLearner
from streamtar.reading import read_file

FAN_IN = 8  # summaries that one task merges: few enough to hold at once, yet the tree stays shallow


class ClusterError(StreamtarError):
    """Dask is not installed, or its cluster cannot be reached or cannot finish."""


def learn(
    client: Any,
    paths: Sequence[str | Path],
    settings: Settings,
    *,
    charset: str | None = None,
    on_learned: Callable[[Path], None] | None = None,
) -> TreatmentLearner:
    """The all-time summary of files that every worker of a `distributed.Client` sees under the same paths."""
    from distributed import KilledWorker, as_completed

    if not paths:
        return TreatmentLearner.from_settings(settings)
    _check_installed(client)
    files = [Path(path).absolute() for path in paths]
    # Not pure: a file may have changed since Dask last saw its name.
    level = client.map(_learn_file, files, settings=settings, charset=charset, pure=False)
    file_of = {leaf.key: file for leaf, file in zip(level, files, strict=True)}
    leaves = as_completed(level, loop=client.loop)
    while len(level) > 1:  # only the root is held, so that Dask frees each summary once it is merged
        level = client.map(merge, [level[at : at + FAN_IN] for at in range(0, len(level), FAN_IN)], pure=False)
    try:
        for leaf in leaves:
            if leaf.status in ("error", "cancelled"):
                leaf.result()
            if on_learned:
                on_learned(file_of[leaf.key])
        return TreatmentLearner.from_bytes(level[0].result())
    except KilledWorker:
        raise ClusterError("one task ended several workers in a row; check their memory and their logs") from None
    except CancelledError:
        raise ClusterError("the Dask scheduler went away, or the work was cancelled") from None


def connect(address: str) -> Any:
    """A `distributed.Client`, to be closed by the caller."""
    try:
        from distributed import Client
    except ImportError:
        raise ClusterError("this needs Dask: pip install distributed") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def merge(summaries: Sequence[bytes]) -> bytes:
    """Merge exported summaries into one, as bytes."""
    learner = TreatmentLearner.from_bytes(summaries[0])
    for summary in summaries[1:]:
        learner.merge(TreatmentLearner.from_bytes(summary))
    return learner.to_bytes(history=False)


def _check_installed(client: Any) -> None:
    """Name any part of the cluster that lacks streamtar, which Dask would report as a failure to unpickle."""
    found = {"the scheduler": client.run_on_scheduler(find_spec, __package__)}
    found |= {f"the worker {address}": spec for address, spec in client.run(find_spec, __package__).items()}
    if lacking := [where for where, spec in found.items() if spec is None]:
        raise ClusterError(f"install streamtar on Dask's scheduler and every worker; {lacking[0]} lacks it")


def _learn_file(path: Path, settings: Settings, charset: str | None) -> bytes:
    learner = TreatmentLearner.from_settings(settings)
    try:
        for reading in read_file(path, settings, charset=charset):
            learner.learn_batch(reading.batch, reading.causes)
    except InputError as error:
        raise InputError(f"{path}, on a worker: {error}") from None
    return learner.to_bytes(history=False)
