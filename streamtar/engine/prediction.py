"""Naive Bayes on a stream's own tables: how likely each new event is to turn out best."""

from collections.abc import Callable

import numpy as np

from streamtar.answers.answer import Answer
from streamtar.core import bayes
from streamtar.core.arrays import Floats
from streamtar.core.columns import Batch
from streamtar.core.queries import Selection
from streamtar.core.reports import Prediction
from streamtar.evidence.evidence import Evidence
from streamtar.evidence.ranges import Ranges
from streamtar.evidence.updown import UpDown
from streamtar.history.pinned import Pinned
from streamtar.summary.measures import moments

BINS = 10


def predict(evidence: Evidence, events: Batch, current: Answer) -> list[Prediction]:
    """Each event's chances, with the treatments of the `current` answer that it meets."""
    matched = _matched(evidence, events, current)
    goal, *others = evidence.goals
    if others or goal.direction:
        updown = UpDown.of(evidence)
        apexes = _chances(evidence, events, updown.total, updown.within)[:, 0].tolist()
        return [Prediction(apex, None, texts) for apex, texts in zip(apexes, matched, strict=True)]
    totals = _class_counts(evidence, evidence.tables.total)
    chances = _chances(evidence, events, totals, lambda ranges: _class_counts(evidence, ranges.sums)).tolist()
    return [
        Prediction(row[-1], dict(zip(goal.ranked_labels, row, strict=True)), texts)
        for row, texts in zip(chances, matched, strict=True)
    ]


def _chances(evidence: Evidence, events: Batch, totals: Floats, counts_of: Callable[[Ranges], Floats]) -> Floats:
    """Events by classes. A value that is missing or was never seen is no evidence."""
    priors = bayes.prior(totals, totals.sum(), len(totals))
    logs = np.tile(np.log(priors), (len(events), 1))
    for field in evidence.ranged_attributes(Selection()):
        if field.name in events.columns:
            ranges = Ranges.of(field, BINS)
            table = bayes.log_likelihood(counts_of(ranges), totals, priors)
            table[-1] = 0  # the missing cells' row, which -1 also picks
            logs += table.take(ranges.locate(events.columns[field.name]), axis=0)
    return bayes.normalised(logs)


def _class_counts(evidence: Evidence, sums: Floats) -> Floats:
    """The only goal's classes, worst first."""
    shares = moments(sums, evidence.tables.centre)[0][..., :-1]  # the last measure is up
    if not evidence.goals[0].classes:
        shares = np.concatenate([1 - shares, shares], axis=-1)
    return sums[..., :1] * np.clip(shares, 0, 1)


def _matched(evidence: Evidence, events: Batch, current: Answer) -> list[list[str]]:
    texts: list[list[str]] = [[] for _ in range(len(events))]
    for treatment in current:
        for row in np.flatnonzero(Pinned.of(treatment.conditions, evidence.fields).mask(events)).tolist():
            texts[row].append(treatment.text)
    return texts
