"""The commands that change a stream without sending it events."""

import math
import os
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from streamtar.core.aims import split_pairs
from streamtar.errors import QueryError
from streamtar_service.cli import remote
from streamtar_service.cli.parser import UsageError, is_url
from streamtar_service.cli.sources import load, save
from streamtar_service.cli.terminal import tell, write
from streamtar_service.client import Client, RemoteStream, ServiceError
from streamtar_service.client.connection import TRANSIENT_STATUSES

MIN_INTERVAL = 0.1  # seconds between rounds of publishing


def reconfigure(given: Namespace) -> None:
    """`streamtar reconfigure`: replace the `ignore` or `types` of a stream, or of a saved summary in its file."""
    change = _change(given)
    if is_url(given.target):
        with remote.existing(given.target, given) as stream:
            settings = stream.reconfigure(**change)
    else:
        learner = load(Path(given.target))
        settings = learner.reconfigure(**change)
        save(learner, Path(given.target))
    types = ", ".join(f"{name}={kind}" for name, kind in settings.types.items())
    write(f"ignore: {', '.join(settings.ignore) or 'none'}\ntypes: {types or 'none'}")


def publish(given: Namespace) -> None:
    """`streamtar publish`: put a node's summary on a collector as a shard, once or `--every` so many seconds."""
    if given.every is not None and not MIN_INTERVAL <= given.every < math.inf:
        raise UsageError(f"--every is a number of seconds, at least {MIN_INTERVAL}")
    node_url, name = remote.split(given.url, given)
    if not name:
        raise UsageError("name the stream: --stream NAME")
    collector_url, whole = remote.split(given.to, Namespace(stream=None))
    token = os.environ.get("STREAMTAR_TOKEN")
    retry_for = 0 if given.every else given.retry_for  # the next round is the retry, and has a newer summary
    with (
        Client(node_url, token, retry_for=retry_for) as node,
        Client(collector_url, os.environ.get("STREAMTAR_COLLECTOR_TOKEN", token), retry_for=retry_for) as collector,
    ):
        one_round = partial(_publish_once, node.stream(name), collector, whole or name, given.shard)
        if given.every:
            _keep_publishing(one_round, given.every)
        write(one_round())


def _publish_once(node: RemoteStream, collector: Client, name: str, shard: str) -> str:
    """Publish the node's summary, creating the collector's stream if it is absent. Return a line that says so."""
    summary = node.export()
    try:
        merged = collector.stream(name).put_shard(shard, summary)
    except ServiceError as error:
        if error.status != 404:
            raise
        merged = collector.create(name, **summary.settings.model_dump(mode="json")).put_shard(shard, summary)
    return f"Published {merged.merged:,} events as the shard {shard}; the stream {name} holds {merged.total_events:,}"


def _keep_publishing(one_round: Callable[[], str], seconds: float) -> NoReturn:
    """Tell of the first round, and then only of each outage and its end. A refusal that will last is raised."""
    was_working: bool | None = None
    while True:
        try:
            news, works = one_round(), True
        except ServiceError as error:
            if error.status not in (None, 404, *TRANSIENT_STATUSES):  # a node's stream may await its first event
                raise
            news, works = f"Cannot publish, and will keep trying: {error}", False
        if works != was_working:
            tell(news)
        was_working = works
        time.sleep(seconds)


def _change(given: Namespace) -> dict[str, Any]:
    """The keywords of `reconfigure` that the flags give."""
    change: dict[str, Any] = {}
    if "new_ignore" in given:
        change["ignore"] = list(filter(None, given.new_ignore))
    if "new_types" in given:
        try:
            change["types"] = dict(split_pairs(list(filter(None, given.new_types)), "--types", "number|category"))
        except QueryError as error:
            raise UsageError(str(error)) from None
    if not change:
        raise UsageError("give --ignore, --types or both")
    return change
