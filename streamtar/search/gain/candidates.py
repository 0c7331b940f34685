"""A rule on its way from being proposed to being listed."""

from dataclasses import dataclass

from streamtar.core.conditions import Condition
from streamtar.search.gain.bits import Bits
from streamtar.search.gain.proposing.bins import BinRule


@dataclass(frozen=True, slots=True)
class Candidate:
    """A rule, and the sampled rows that it selects."""

    conditions: tuple[Condition, ...]
    side: int  # 1 if it raises the target, and -1 if it lowers it
    bits: Bits
    rule: BinRule  # the same conditions as bins; empty if the tables proposed them
    needed: float  # the surprise that makes it significant
    log_alternatives: float  # the log of how many other values its conditions could have named
    alternatives: tuple[tuple[Condition, ...], ...] = ()  # other rules for nearly the same events

    @property
    def attributes(self) -> frozenset[str]:
        """The attributes in its conditions."""
        return frozenset(condition.attribute for condition in self.conditions)
