"""The symptoms that make one incident, and how it is reported."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamtar.answers.sheet import figure, percent
from streamtar.core.arrays import Mask
from streamtar.core.incidents import Incident
from streamtar.history.windows import write_time
from streamtar.incidents.stretch import Stretch
from streamtar.incidents.symptoms import Moment, Symptom

MAX_SYMPTOMS = 10  # bounds the work of following a problem
MAX_TOLD = 2  # causes in the sentence; the others are counted
MAX_OPEN_DAYS = 7  # what lasts longer is how things are now
MIN_REPLACED = 0.5  # of a symptom's harmed events, which a new wording must hold to take its place
ID_LENGTH = 12


@dataclass(frozen=True, slots=True)
class FollowedProblem:
    """An incident, as the detector remembers it."""

    id: str
    symptoms: tuple[Symptom, ...]
    start: Moment
    opened: float  # epoch seconds
    end: Moment | None = None
    worded_on: int = 0  # how many rows there were since its start, when its causes were last sought

    @classmethod
    def of(cls, symptom: Symptom, now: float) -> "FollowedProblem":
        """A problem that is noticed at a time on the stream's clock."""
        digest = hashlib.sha256(repr((symptom.start, symptom.cause.outcome, symptom.cause.text)).encode())
        return cls(digest.hexdigest()[:ID_LENGTH], (symptom,), symptom.start, now)

    @property
    def became_usual(self) -> bool:
        """Whether it was resolved only for having lasted so long."""
        return self.end is not None and self.end.time - self.start.time >= MAX_OPEN_DAYS * 86_400

    def after(self, stretch: Stretch) -> "FollowedProblem":
        """The problem once the next events have been seen."""
        return replace(self, symptoms=tuple(symptom.after(stretch) for symptom in self.symptoms))

    def at(self, now: Moment) -> "FollowedProblem":
        """The problem at some moment: resolved, if every symptom is over by then."""
        if all(symptom.is_over(now.time) for symptom in self.symptoms):
            return replace(self, end=max((one.last_seen for one in self.symptoms), key=lambda seen: seen.position))
        return ended if (ended := replace(self, end=now)).became_usual else self

    def accounts_for(self, symptom: Symptom, stretch: Stretch, outcome: str | None = None) -> bool:
        """Whether a symptom's harm lies in this problem's segments: any of them, or those of one outcome."""
        return symptom.lies_in(_segments(self.symptoms, stretch, outcome), stretch)

    def has_spread_to(self, symptom: Symptom, stretch: Stretch) -> bool:
        """Whether a symptom's segment holds one of this problem's. That of all events holds any, so proves nothing."""
        segment = stretch.mask(symptom.cause.conditions)
        return bool(symptom.cause.conditions) and any(own.lies_in(segment, stretch) for own in self.symptoms)

    def joined_by(self, symptom: Symptom) -> "FollowedProblem":
        """The problem with a further symptom. Its causes are then due to be sought again."""
        start = min(self.start, symptom.start, key=lambda moment: moment.position)
        return replace(self, symptoms=(*self.symptoms, symptom)[:MAX_SYMPTOMS], start=start, worded_on=0)

    def reworded(self, found: Sequence[Symptom], stretch: Stretch) -> "FollowedProblem":
        """The problem with newly found symptoms in place of those whose events they hold."""
        kept = [
            own
            for own in self.symptoms
            if not own.lies_in(_segments(found, stretch, own.cause.outcome), stretch, MIN_REPLACED)
        ]
        return replace(self, symptoms=(*found, *kept)[:MAX_SYMPTOMS])

    def report(self) -> Incident:
        """The incident, as callers see it."""
        causes = [replace(symptom.cause, rank=rank) for rank, symptom in enumerate(self.symptoms, 1)]
        start, opened = (write_time(seconds) or "" for seconds in (self.start.time, self.opened))
        end = write_time(self.end.time) if self.end else None
        return Incident(self.id, "resolved" if self.end else "open", start, opened, end, self.text(), causes)

    def text(self, quote: Callable[[str], str] = str) -> str:
        """One sentence. Whatever came from events passes through `quote`."""
        told = [_clause(symptom, quote) for symptom in self.symptoms[:MAX_TOLD]]
        if more := len(self.symptoms) - len(told):
            told.append(f"and {more} more cause{'s' * (more > 1)}")
        if self.became_usual:
            told.append(f"after {MAX_OPEN_DAYS} days, that is taken as usual")
        return "; ".join(told) + "."


def _segments(symptoms: Sequence[Symptom], stretch: Stretch, outcome: str | None) -> Mask:
    """The rows in any of the symptoms' segments, or in any of those of one outcome."""
    masks = [stretch.mask(one.cause.conditions) for one in symptoms if outcome in (None, one.cause.outcome)]
    return np.asarray(np.any([np.zeros(len(stretch), bool), *masks], axis=0))


def _clause(symptom: Symptom, quote: Callable[[str], str]) -> str:
    cause, show = symptom.cause, percent if symptom.is_share else figure
    outcome = quote(cause.outcome) if symptom.is_share else f"mean {quote(cause.outcome)}"
    where = f"where {quote(cause.text)}" if cause.conditions else "across all events"
    before, after = cause.before.mean, cause.after.mean
    if before is None or after is None or cause.kind == "mix":
        return f"{outcome} is {show(after)} {where}, which is new"
    return f"{outcome} {'rose' if after > before else 'fell'} from {show(before)} to {show(after)} {where}"
