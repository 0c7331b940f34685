"""A broker's JSON messages as posts of NDJSON. A bad message is a counted skip, and never holds up the rest."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias, cast

import msgspec

from streamtar.errors import MissingGoalError, NoUsableRowError
from streamtar_service.client.connection import ServiceError
from streamtar_service.client.streams import RemoteStream
from streamtar_service.contract import Advance

BAD_BODY_STATUSES = {413, 415, 422}  # the fault may be one message's
EMPTY, NOT_AN_OBJECT = "the message is empty", "the message is not a JSON object"
UNUSABLE = "a goal is missing, or cannot be read"

Line: TypeAlias = bytes | str  # a message as a line of NDJSON, or else why it is skipped


class _AnyObject(msgspec.Struct, gc=False):
    """Decoding to it checks that text is one JSON object, without building its values."""


_check_object = msgspec.json.Decoder(_AnyObject).decode


class Taken(NamedTuple):
    """What the service did with some consecutive messages."""

    accepted: int
    causes: Counter[str]  # of the skips
    offsets: Mapping[str, Advance]


class MessageSender:
    """Posts messages to a stream, each as one line."""

    def __init__(self, stream: RemoteStream) -> None:
        self._stream = stream

    def send(self, messages: Sequence[Line], advances: Callable[[slice], Mapping[str, Advance]]) -> Iterator[Taken]:
        """Post the messages in order, and yield what each post took. `advances` gives the offsets of a part of them.

        A part that the service refuses is halved, until the message at fault stands alone and is skipped.
        """
        parts = [slice(0, len(messages))]
        while parts:
            part = parts.pop()
            (lines, causes), offsets = _without_skips(messages[part]), advances(part)
            try:
                reply = self._stream.send_lines(b"\n".join(lines), causes, offsets)
            except ServiceError as error:
                all_are_bad = error.code in (MissingGoalError.code, NoUsableRowError.code)
                if error.status not in BAD_BODY_STATUSES or not lines:
                    raise
                if len(lines) > 1 and not all_are_bad:
                    middle = (part.start + part.stop) // 2
                    parts += [slice(middle, part.stop), slice(part.start, middle)]
                    continue
                refused = f"the service refused the message ({error.details.get('limit', error.code)})"
                causes[UNUSABLE if all_are_bad else refused] += len(lines)
                reply = self._stream.send_lines(b"", causes, offsets)
            there = Counter({"the service could not use the event": reply.skipped - causes.total()})
            yield Taken(reply.accepted, causes + there, offsets)


def as_lines(values: Sequence[bytes | None]) -> list[Line]:
    """Each message on one line, or the cause if it is no JSON object.

    They are checked here, since a message that is cut off would otherwise swallow the next one.
    """
    return [_as_line(value) if value else EMPTY for value in values]


def _as_line(value: bytes) -> Line:
    try:
        _check_object(value)
    except (ValueError, msgspec.DecodeError, RecursionError):
        if not _is_lenient_object(value):
            return NOT_AN_OBJECT
    return value.replace(b"\n", b" ")  # in valid JSON, it can only be white space


def _without_skips(lines: Sequence[Line]) -> tuple[Sequence[bytes], Counter[str]]:
    if str not in set(map(type, lines)):
        return cast("Sequence[bytes]", lines), Counter()
    causes = Counter(line for line in lines if isinstance(line, str))
    return [line for line in lines if isinstance(line, bytes)], causes


def _is_lenient_object(value: bytes) -> bool:
    """Python's producers write NaN, which is no JSON, but which a post may hold."""
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(value.decode()), dict)
    return False
