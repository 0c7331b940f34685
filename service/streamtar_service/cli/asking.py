"""The commands that ask a question: of files, which they learn first, or of a running service."""

import logging
import os
import sys
import time
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from streamtar.core.queries import (
    OUTCOME_KINDS,
    ContrastQuery,
    ExamplesQuery,
    ExplainQuery,
    OutcomeChoice,
    Query,
    RangesQuery,
    Span,
)
from streamtar.core.settings import Settings
from streamtar.errors import QueryError
from streamtar.history.windows import resolve
from streamtar.learner import TreatmentLearner
from streamtar_service import cluster
from streamtar_service.cli import aims
from streamtar_service.cli.flags import given_for
from streamtar_service.cli.parser import UsageError, is_url
from streamtar_service.cli.reports import render
from streamtar_service.cli.sources import Sources, is_on_disk, is_summary, save
from streamtar_service.cli.starting import starting_quickly
from streamtar_service.cli.terminal import progress, tell, write

QUERIES: dict[str, type[Span]] = {
    "treatments": Query,
    "ranges": RangesQuery,
    "contrast": ContrastQuery,
    "explain": ExplainQuery,
    "examples": ExamplesQuery,
}
CLEAR_SCREEN = "\x1b[H\x1b[2J"
MAX_INTERVAL = 1e6  # seconds for --every; `time.sleep` overflows on huge values


@starting_quickly
def learn(given: Namespace) -> None:
    """`streamtar learn`: learn the files and show their top treatments; save or merge the summary if asked."""
    if any(name.lower().endswith(".names") for name in given.files):
        _learn_tar3(given)
        return
    query, sources = _query("treatments", given), Sources(given)
    if given.save:
        _check_saving(Path(given.save))
    with ExitStack() as stack:
        if given.into:
            from streamtar_service.cli import remote  # httpx is slow to import

            target = stack.enter_context(remote.target(given.into, given, sources))
        learner = target.start() if given.into else sources.start()
        _check_history(given, sources, learner.settings)
        _learn(learner, sources, given)
        if given.save:  # before the question, which may yet be refused
            save(learner, Path(given.save))
        answer = learner.treatments(**query)  # before the merge, so that a refused command can be run again
        if given.into:
            target.merge(learner)
    write(render("treatments", answer, learner.settings.goals, given.format))
    _remark(learner, sources)


@starting_quickly
def report(given: Namespace) -> None:
    """`ranges`, `drifts` and the other reports: a learner and a remote stream have a method of each one's name."""
    kind, query = given.command, _query(given.command, given)
    if len(given.files) == 1 and is_url(given.files[0]):
        from streamtar_service.cli import remote

        with remote.existing(given.files[0], given) as stream:
            write(render(kind, getattr(stream, kind)(**query), stream.settings.goals, given.format))
        return
    sources = Sources(given)
    learner = sources.start()
    _check_history(given, sources, learner.settings)
    _learn(learner, sources, given)
    write(render(kind, getattr(learner, kind)(**query), learner.settings.goals, given.format))
    if kind != "describe":
        _remark(learner, sources)


def top(given: Namespace) -> None:
    """`streamtar top`: show a running service's top treatments, once or whenever they change."""
    from streamtar_service.cli import remote

    if given.every is not None and not 0 < given.every < MAX_INTERVAL:
        raise UsageError("--every takes a positive number of seconds")
    query, shown = _query("treatments", given), None
    with remote.existing(_url(given), given) as stream:
        while True:
            output = render("treatments", stream.treatments(**query), stream.settings.goals, given.format)
            if output != shown:
                redrawn = given.every and isinstance(output, str) and sys.stdout.isatty()
                print(CLEAR_SCREEN if redrawn else "", end="", flush=True)
                write(shown := output)
            if not given.every:
                return
            time.sleep(given.every)


def incidents(given: Namespace) -> None:
    """`streamtar incidents`: show the problems that a running service has noticed."""
    from streamtar_service.cli import remote

    with remote.existing(_url(given), given) as stream:
        write(render("incidents", stream.incidents(), stream.settings.goals, given.format))


def _url(given: Namespace) -> str:
    return given.url or os.environ.get("STREAMTAR_URL") or "http://127.0.0.1:8000"


def _remark(learner: TreatmentLearner, sources: Sources) -> None:
    """Tell of skipped rows, and of a best class that no event has."""
    seen = learner.describe()
    sources.tell_skipped(seen.problems)
    for outcome in seen.outcomes:
        goal = learner.settings.goals[outcome.name]
        if seen.events and not goal.direction and outcome.mean == 0:
            tell(f"No event has {outcome.name} = {goal.labels[-1]}; check its spelling")


def _query(kind: str, given: Namespace) -> dict[str, Any]:
    """The flags of a question, checked before any file is read."""
    if kind not in QUERIES:
        return {}
    query = given_for(QUERIES[kind], given)
    if issubclass(QUERIES[kind], OutcomeChoice):
        query = {name: value for name, value in query.items() if name not in OUTCOME_KINDS}
        QUERIES[kind].of(**query)  # before any file is looked at
        query |= aims.take_outcome(given, "files" in given and _has_goals(given))
    QUERIES[kind].of(**query)
    return query


def _has_goals(given: Namespace) -> bool:
    """Whether a command only asks a running stream or saved summaries, whose goals are fixed."""
    if getattr(given, "save", None) or getattr(given, "into", None):
        return False
    return any(map(is_url, given.files)) or not Sources(given).events


def _check_history(given: Namespace, sources: Sources, settings: Settings) -> None:
    """Refuse a question whose answer would silently cover other events than were meant."""
    window = resolve(Span.of(**given_for(Span, given)), 0, 0, lambda _: time.time())
    if window and window.by_time and not (settings.time_field or sources.summaries):
        raise QueryError("a stretch of time needs --time-field, since a file's events all arrive at once")
    needed = given.command in ("drifts", "contrast", "explain") or given_for(Span, given)
    if needed and (getattr(given, "dask", None) or len(sources.summaries) > 1):
        raise QueryError("windows, drifts and contrasts need the events in order, which merged summaries do not keep")


def _learn(learner: TreatmentLearner, sources: Sources, given: Namespace) -> None:
    if getattr(given, "dask", None):
        learner.merge(_learn_on_cluster(learner.settings, sources, given))
        return
    with closing(sources.readings(learner.settings, "Learning")) as readings:
        for reading in readings:
            learner.learn_batch(reading.batch, reading.causes)


def _learn_on_cluster(settings: Settings, sources: Sources, given: Namespace) -> TreatmentLearner:
    if not all(map(is_on_disk, sources.events)):
        raise UsageError("--dask needs files that the workers can open, not a pipe")
    with ExitStack() as stack:
        logging.disable()  # Dask logs tracebacks beside the failures that it raises
        stack.callback(logging.disable, logging.NOTSET)
        client = stack.enter_context(cluster.connect(given.dask))
        if not client.nthreads():
            tell("Waiting for the cluster to get a worker")
        sizes = {path.absolute(): path.stat().st_size for path in sources.events}
        with progress("Learning", total := sum(sizes.values())) as advance:

            def learned(path: Path) -> None:
                del sizes[path]
                advance(total - sum(sizes.values()))

            return cluster.learn(client, sources.events, settings, charset=given.charset, on_learned=learned)


def _learn_tar3(given: Namespace) -> None:
    from streamtar import tar3_files

    if len(given.files) > 1 or aims.flagged(given) or given.save or given.dask or given.into:
        raise UsageError("a .names file holds its own goal and settings, so it takes only the question's flags")
    answer = tar3_files.learn(Path(given.files[0]), **given_for(Query, given))
    write(render("treatments", answer, answer.goals, given.format))


def _check_saving(path: Path) -> None:
    if path.exists() and not is_summary(path):
        raise UsageError(f"--save would overwrite {path}, which is no summary")
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"--save cannot write in {path.parent}")
