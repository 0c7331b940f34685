"""The running service that a command names, and `streamtar send`."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain

from streamtar.core.settings import Settings
from streamtar.learner import TreatmentLearner
from streamtar_service.cli import aims
from streamtar_service.cli.parser import UsageError
from streamtar_service.cli.sources import Sources, is_on_disk, load, naming
from streamtar_service.cli.terminal import tell, write
from streamtar_service.client import Client, RemoteStream, ServiceError
from streamtar_service.errors import UnauthorizedError

MAX_PIPE_WAIT = 1.0  # seconds for which events from a pipe wait for more, so that `tail -f` is sent promptly
MAX_FIRST_RETRY = 2  # seconds; a service that is absent from the start is a mistake, not an outage
MAX_NAME_LENGTH = 64  # as in `contract.NAME`


def send(given: Namespace) -> None:
    """`streamtar send`: merge the saved summaries into a stream, then send it the files' events."""
    if given.batch_size < 1:
        raise UsageError("--batch-size is at least 1")
    sources = Sources(given)
    with target(given.to, given, sources) as into:
        settings = into.settings()
        for path in sources.summaries:  # each by itself, so that the service knows one that it has had
            with naming(path, ServiceError):
                into.merge(load(path))
        if sources.events:
            with closing(sources.readings(settings, "Sending", MAX_PIPE_WAIT)) as readings:
                # A file without a usable row is refused at its end, and must not have created the stream by then.
                first = []
                for reading in readings:
                    first.append(reading)
                    if len(reading.batch):
                        break
                sent = into.stream(settings).send_readings(chain(first, readings), given.batch_size)
            write(f"Sent {sent.accepted:,} events to the stream {into.name}")
    sources.tell_skipped()


class Destination:
    """The stream that a command adds to. If it is absent, it is created once there is something to add."""

    def __init__(self, client: Client, name: str, given: Namespace, sources: Sources) -> None:
        self._client, self.name, self._sources = client, name, sources
        self._existing = next((entry.settings for entry in client.streams() if entry.name == name), None)
        if self._existing:
            aims.check_agrees(given, self._existing, f"the stream {name}")

    def settings(self) -> Settings:
        """The stream's settings or, if it is absent, those that the flags and files imply."""
        return self._existing or self._sources.start().settings

    def start(self) -> TreatmentLearner:
        """A learner whose summary the stream will take."""
        learner = self._sources.start(self._existing)
        TreatmentLearner.from_settings(self._existing or learner.settings).check_merge(learner)
        return learner

    def stream(self, settings: Settings) -> RemoteStream:
        """The stream, created with `settings` if it is absent."""
        self._existing = self._existing or settings
        return self._client.create(self.name, **self._existing.model_dump(mode="json"))

    def merge(self, learner: TreatmentLearner) -> None:
        """Merge a learner's summary into the stream, and say so on standard error."""
        merged = self.stream(learner.settings).merge(learner)
        tell(
            f"The stream {self.name} holds this summary of {merged.merged:,} events, and {merged.total_events:,} in all"
        )


@contextmanager
def target(url: str, given: Namespace, sources: Sources) -> Iterator[Destination]:
    """The stream at `url` that a command adds to. Unless it is named, it is called after the only file."""
    service, name = split(url, given)
    paths = [*sources.summaries, *sources.events]
    if not name and len(paths) == 1 and is_on_disk(paths[0]):
        name = re.sub(r"[^a-z0-9_]+", "-", paths[0].name.lower().partition(".")[0]).strip("-_")[:MAX_NAME_LENGTH]
    if not name:
        raise UsageError("name the stream: --stream NAME")
    with _client(service, given) as client:
        yield Destination(client, client.stream(name).name, given, sources)


@contextmanager
def existing(url: str, given: Namespace) -> Iterator[RemoteStream]:
    """The stream at `url` that a command asks. Unless it is named, it is the service's only one."""
    service, name = split(url, given)
    with _client(service, given) as client:
        if not name:
            names = [entry.name for entry in client.streams()]
            if len(names) != 1:
                raise UsageError(f"choose a --stream: {', '.join(names)}" if names else "the service has no stream yet")
            name = names[0]
        stream = client.stream(name)
        aims.check_agrees(given, stream.settings, f"the stream {name}")
        yield stream


@contextmanager
def created(url: str, given: Namespace) -> Iterator[RemoteStream]:
    """The stream at `url`, for a command without files. If it is absent, it is created from the flags."""
    service, name = split(url, given)
    if not name:
        raise UsageError("name the stream: --stream NAME")
    with _client(service, given) as client:
        if settings := next((entry.settings for entry in client.streams() if entry.name == name), None):
            aims.check_agrees(given, settings, f"the stream {name}")
            yield client.stream(name)
        elif "goals" in (flagged := aims.flagged(given)):
            yield client.create(name, **flagged)
        else:
            raise UsageError(aims.NO_GOAL)


def split(url: str, given: Namespace) -> tuple[str, str | None]:
    """The service that a URL names, and the stream that it or `--stream` names, if any."""
    service, _, rest = url.partition("/v1/streams")
    name, *_ = rest.lstrip("/").split("/")
    if "?" in url:
        raise UsageError("the URL takes no parameters; give them as flags")
    if name and given.stream not in (None, name):
        raise UsageError(f"the URL names the stream {name}, and --stream another")
    return service, name or given.stream


@contextmanager
def _client(service: str, given: Namespace) -> Iterator[Client]:
    """A client for the service, once a first call has shown that it is there."""
    token = os.environ.get("STREAMTAR_TOKEN")
    try:
        with Client(service, token, retry_for=min(given.retry_for, MAX_FIRST_RETRY)) as first:
            first.streams()
        with Client(service, token, retry_for=given.retry_for) as client:
            yield client
    except ServiceError as error:
        if error.code == UnauthorizedError.code:
            error.add_note("this command takes it from STREAMTAR_TOKEN")
        raise
