"""A list of rules in which each is the best on what those above it leave unexplained.

No step depends on how many rules are wanted, so a shorter list is the head of a longer one.
"""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from streamtar.evidence.targets import Target
from streamtar.search.findings import Finding
from streamtar.search.gain.bits import max_overlap
from streamtar.search.gain.candidates import Candidate
from streamtar.search.gain.proposing.beam import Effort
from streamtar.search.gain.selecting.model import Addition, RuleModel
from streamtar.search.gain.selecting.proof import holds_in_time
from streamtar.search.gain.selecting.round import Round
from streamtar.search.gain.space import SearchSpace
from streamtar.search.leaks import LeakBudget

# By rank. The first rule is the one that people act on, and each later one adds less.
EFFORTS = (Effort(8, 4, 3, pairs=True), *[Effort(3, 1, 2, fields=16)] * 4, Effort(1, 1, 1, fields=10))
MAX_OVERLAP = 0.7  # Jaccard; a rule that is more like a listed one reads as the same rule
MAX_TENTATIVE = 3
MAX_FAILURES = 8  # rules that fail in time order before the search gives up
STRIKES = 3  # failed rules before an attribute is set aside; one fewer if it comes in runs
MIN_CLEARING = 0.05  # of the variance; a rule that explains less hardly changes the background of the others
IN_RUNS = "Its events come in runs, so they are weaker evidence than their number suggests."


class RuleList:
    """Finds rules that move a space's target to one of `sides`: 1 is up, and -1 down."""

    def __init__(self, space: SearchSpace, sides: Sequence[int] = (1,), leaks: Collection[str] = ()) -> None:
        self.space, self.sides = space, sides
        self.findings: list[Finding] = []
        self._model = RuleModel.of(space.target)  # of the listed rules
        self._listed: list[Candidate] = []
        self._unproven: list[Candidate] = []  # significant if shuffled, but not in time order
        self._last_rounds: list[Round] = []
        self._leaks = LeakBudget(leaks)

    def extend(self, limit: int, efforts: Sequence[Effort] = EFFORTS, guide: Target | None = None) -> None:
        """Add rules until there are `limit`, or no significant one is left.

        With a `guide`, rules are sought that raise it instead. They are listed if they also add to the model.
        """
        proven = searched = self._fitted(guide) if guide else self._model
        already, failures = len(self._listed), 0
        while len(self.findings) < limit and failures < MAX_FAILURES and not searched.is_exhausted:
            effort = efforts[min(len(self._listed) - already, len(efforts) - 1)]
            banned = self._leaks.banned | self._to_blame()
            rounds = [
                Round(self.space, searched, side, effort, banned, is_first=not self._listed) for side in self.sides
            ]
            if not (found := [(*best, one) for one in rounds if (best := one.best(self._is_new))]):
                self._last_rounds = self._last_rounds if guide else rounds
                return
            _, candidate, won = max(found, key=lambda best: best[0].merit)
            holds = holds_in_time(self.space, proven, candidate, fresh=not failures)
            candidate = won.worded(candidate)
            if holds and self._add(candidate):
                if (self.findings[-1].explains or 0) >= MIN_CLEARING:
                    self._retry_unproven()
                proven = self._fitted(guide) if guide else self._model
            else:
                self._unproven += [] if holds else [candidate]
                failures += 1
            # A rule that failed is fitted too, or a worse paraphrase of it would take its place.
            searched = self._with(searched, candidate)[0] if failures else proven

    def tentative(self, limit: int) -> list[Finding]:
        """Up to `limit` of the best rules that chance could explain, each scored by what it would add to the list."""
        limit, unproven = min(limit, MAX_TENTATIVE), len(self._unproven)
        chosen = self._unproven[: max(limit, 0)]

        def is_new(candidate: Candidate) -> bool:
            return self._is_new(candidate) and not _overlaps(candidate, chosen)

        while len(chosen) < limit:
            if not (best := [pair for one in self._last_rounds if (pair := next(one.runners_up(is_new), None))]):
                break
            chosen.append(max(best, key=lambda pair: pair[0].merit)[1])
        return [
            self._finding(candidate, self._with(self._model, candidate)[1], (IN_RUNS,) if at < unproven else ())
            for at, candidate in enumerate(chosen)
        ]

    def _add(self, candidate: Candidate) -> bool:
        model, addition = self._with(self._model, candidate)
        if candidate.side * addition.excess <= 0:
            return False
        self._model = model
        self._listed.append(candidate)
        self.findings.append(self._finding(candidate, addition))
        self._leaks.spend(candidate.attributes)
        return True

    def _retry_unproven(self) -> None:
        """A new rule may have explained the swings that an earlier candidate was held against."""
        for at, candidate in reversed(list(enumerate(self._unproven))):
            banned = candidate.attributes & self._leaks.banned
            if not banned and holds_in_time(self.space, self._model, candidate) and self._add(candidate):
                del self._unproven[at]

    def _to_blame(self) -> set[str]:
        """The attributes to set aside, since their luck would otherwise take every round."""
        order, uses = self.space.order, Counter(name for failed in self._unproven for name in failed.attributes)
        return {name for name, count in uses.items() if count + bool(order and order.comes_in_runs(name)) >= STRIKES}

    def _is_new(self, candidate: Candidate) -> bool:
        return not _overlaps(candidate, [*self._listed, *self._unproven])

    def _with(self, model: RuleModel, candidate: Candidate) -> tuple[RuleModel, Addition]:
        exact = self.space.exact_tally(candidate.conditions) if model.target is self.space.target else None
        return model.with_rule(candidate.bits, exact)

    def _fitted(self, target: Target) -> RuleModel:
        model = RuleModel.of(target)
        for candidate in self._listed:
            model, _ = self._with(model, candidate)
        return model

    def _finding(self, candidate: Candidate, addition: Addition, notes: tuple[str, ...] = ()) -> Finding:
        score = self.space.objective.score(addition.weight, candidate.side * addition.excess)
        return Finding(
            candidate.conditions,
            score,
            notes,
            side=candidate.side,
            explains=addition.explains,
            alternatives=candidate.alternatives,
            log_alternatives=candidate.log_alternatives,
        )


def _overlaps(candidate: Candidate, others: Sequence[Candidate]) -> bool:
    return any(other.conditions == candidate.conditions for other in others) or bool(
        others and max_overlap(candidate.bits, np.array([other.bits for other in others])) > MAX_OVERLAP
    )
