"""A stream's `incidents` file: the detector's state, and what receivers have yet to be told.

The two are replaced in one step. So a crash can neither lose an incident's notice, nor open the incident again.
The classes that end in V2 are the stored format, and never change once it is released.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import asdict

from streamtar.core.explanations import Cause, Segment
from streamtar.core.grammar import parse, to_text
from streamtar.incidents import Detector
from streamtar.incidents.problems import FollowedProblem
from streamtar.incidents.symptoms import Moment, Symptom
from streamtar.storage import codec
from streamtar_service.errors import DamagedError, log
from streamtar_service.store.files import LEDGER, reading, replace_file, writing

VERSION = 2
SET_ASIDE = f"{LEDGER}.damaged"

Working = TypeVar("Working")


@dataclass(frozen=True, slots=True)
class Ledger:
    """All that the service remembers of one stream's incidents."""

    detector: Detector = field(default_factory=Detector)
    position: int = 0  # the stream's, in its journal, when it was last looked at
    announced: dict[str, str] = field(default_factory=dict)  # by incident: the last state that was queued
    owed: dict[str, list[str]] = field(default_factory=dict)  # by receiver: the incidents to send, oldest first
    verdicts: dict[str, str] = field(default_factory=dict)  # by watch, so that a scrape need not wake the stream


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    pass


class _SegmentV2(_Stored):
    mean: float | None
    share: float
    count: int
    exact: bool


class _CauseV2(_Stored):
    rank: int
    text: str
    conditions: str  # in the grammar; empty for all events
    kind: Literal["rate", "mix"]
    outcome: str
    before: _SegmentV2
    after: _SegmentV2
    explains: float
    sql: str
    alternatives: list[str]


class _MomentV2(_Stored):
    position: float
    time: float


class _SymptomV2(_Stored):
    cause: _CauseV2
    is_share: bool
    threshold: float
    usual_rate: float
    bad_rate: float
    start: _MomentV2
    last_seen: _MomentV2
    relief: float
    absent: float


class _ProblemV2(_Stored):
    id: str
    symptoms: list[_SymptomV2]
    start: _MomentV2
    opened: float
    end: _MomentV2 | None
    worded_on: int


class _DetectorV2(_Stored):
    problems: list[_ProblemV2]
    checked: float
    checked_long: float
    now: float
    events: int


class _LedgerV2(_Stored, tag_field="tag", tag="Incidents"):
    detector: _DetectorV2
    position: int
    announced: dict[str, str]
    owed: dict[str, list[str]]
    verdicts: dict[str, str]


def write_ledger(directory: Path, ledger: Ledger) -> None:
    """Replace a stream's ledger durably, or raise `StoreError`."""
    record = msgspec.to_builtins(ledger, enc_hook=lambda number: number.item())
    for problem, stored in zip(ledger.detector.problems, record["detector"]["problems"], strict=True):
        for symptom, its in zip(problem.symptoms, stored["symptoms"], strict=True):
            its["cause"]["conditions"] = to_text(symptom.cause.conditions)
    replace_file(directory / LEDGER, codec.pack(VERSION, msgspec.msgpack.encode(msgspec.convert(record, _LedgerV2))))


def read_ledger(directory: Path) -> Ledger:
    """A stream's ledger: an empty one if it has none, as in format 1.

    A damaged file is set aside, since a stream that is never checked again is worse than an incident told twice.
    """
    path = directory / LEDGER
    try:
        with reading(path):
            if not path.exists():
                return Ledger()
            stored = msgspec.msgpack.decode(codec.unpack(path.read_bytes())[1], type=_LedgerV2)
            problems = tuple(map(_problem, stored.detector.problems))
            detector = _as(Detector, stored.detector, problems=problems)
    except DamagedError as error:
        log.error("%s; it is kept as %s, and the stream's incidents start afresh", error, SET_ASIDE)
        with writing():
            path.replace(directory / SET_ASIDE)
        return Ledger()
    return _as(Ledger, stored, detector=detector)


def erase_set_aside(directory: Path) -> None:
    """Delete a damaged ledger, which may name any field and cannot be edited."""
    with writing():
        (directory / SET_ASIDE).unlink(missing_ok=True)


def _problem(stored: _ProblemV2) -> FollowedProblem:
    end = _as(Moment, stored.end) if stored.end else None
    return _as(
        FollowedProblem,
        stored,
        symptoms=tuple(map(_symptom, stored.symptoms)),
        start=_as(Moment, stored.start),
        end=end,
    )


def _symptom(stored: _SymptomV2) -> Symptom:
    its = stored.cause
    conditions = parse(its.conditions) if its.conditions else ()
    cause = _as(Cause, its, conditions=conditions, before=_as(Segment, its.before), after=_as(Segment, its.after))
    return _as(Symptom, stored, cause=cause, start=_as(Moment, stored.start), last_seen=_as(Moment, stored.last_seen))


def _as(kind: Callable[..., Working], stored: _Stored, **converted: Any) -> Working:
    """A working object with a record's fields, some of them already `converted`."""
    return kind(**asdict(stored) | converted)
