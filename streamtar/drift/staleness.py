"""Whether recent events still bear a treatment out."""

from collections.abc import Sequence

import numpy as np

from streamtar.core.conditions import Condition
from streamtar.evidence.evidence import Evidence

MAX_RECENT = 8192  # events; enough to judge by, and quick to tally
MIN_RECENT = 200  # with fewer, nothing is called stale
DETECTION_LAG = 600  # a change is detected about this late, so that many events are already new
MIN_MATCHES = 10  # recent events that must meet a treatment, for their mean to count
SURE = 3.0  # standard errors


def recent_events(events: int, regime: int) -> int:
    """How many of a stream's latest events count as recent."""
    size = min(MAX_RECENT, events // 4, max(events - regime, DETECTION_LAG))
    return size if size >= MIN_RECENT else 0


def is_stale(conditions: Sequence[Condition], claimed: Evidence, recent: Evidence) -> bool:
    """Whether the recent effect is surely under half of the claimed one, for the goal that it moved most."""
    if not recent.events:
        return False
    then, now = claimed.figures(conditions), recent.figures(conditions)
    if now.support < MIN_MATCHES:
        return False
    effects = then.means - claimed.usual.means
    doubts = np.hypot(then.errors, claimed.usual.errors)
    at = int(np.argmax(np.abs(effects) / np.maximum(claimed.usual.errors, 1e-300)))
    lately = np.sign(effects[at]) * (now.means[at] - recent.usual.means[at])
    # Few events may happen to lack a rare outcome, so they are taken to vary at least as the claim's events did.
    error = max(now.errors[at], then.errors[at] * np.sqrt(then.support / now.support))
    # A treatment that covers most recent events cannot differ much from them.
    room = min(1.0, (1 - now.count / recent.events) / max(1 - then.count / claimed.events, 1e-9))
    return bool(room * abs(effects[at]) / 2 - lately > SURE * np.hypot(error, doubts[at] / 2))
