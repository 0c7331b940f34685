"""What a field's texts look like, judged by a few of them."""

from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np

from streamtar.core.arrays import Labels
from streamtar.core.columns import NO_LABELS, Column, matching
from streamtar.core.dates import hour_of_day, parse_date
from streamtar.core.derived import routes_of
from streamtar.core.items import are_lists, items_of
from streamtar.core.numerals import PADDED, read_numerals
from streamtar.summary.tables import FieldTable

MAX_PROBED = 512  # texts that stand for all of a field's: enough to show any common word or form
MAX_PARSED = 64  # of those, enough to tell whether most are dates, which are slow to parse
MAX_REMEMBERED = 4096  # probes, at under a kilobyte each
PLACEHOLDER = r"(?i)^(\W+|n\.?a\.?|none|nil|null|undefined|unknown|missing|\((none|null|blank|not set)\))$"
NO_WORD = r"^(NA|true|false|[0-9]+)$"
MIN_SHARING = 3  # values that must share a word: two are as easily listed, unless they are long
LONG_TEXT_WORDS = 5  # from here on, a word reads better than the values that hold it
MIN_SHARING_SHARE = 0.01  # of the values: scraps of random ids repeat less often
MIN_PATHS_PER_ROUTE = 2  # on average; with fewer, the paths say as much themselves


class Probe:
    """Some distinct texts.

    Most fields have the same texts from one question to the next. So probes of equal texts share their `__dict__`, and
    with it every cached verdict. The texts themselves lie in a slot, and are not remembered.
    """

    __slots__ = ("__dict__", "texts")

    def __init__(self, texts: Labels) -> None:
        self.texts = texts
        self.__dict__ = _verdicts(blake2b(repr(texts.to_pylist()).encode()).digest())

    @staticmethod
    def of(table: FieldTable, sampled: Column) -> "Probe":
        """Some of a field's texts, evenly spread. The sample has those that the ordered table had to evict."""
        if not (texts := table.texts):
            return NO_TEXTS
        if texts.floor and (codes := sampled.parts()[1].dense_codes()) is not None:
            codes = codes[codes >= 0]
            return Probe(sampled.labels.take(np.unique(codes[:: len(codes) // MAX_PROBED + 1])))
        step = len(texts.labels) // MAX_PROBED + 1
        return Probe(texts.labels if step == 1 else texts.labels.take(np.arange(0, len(texts.labels), step)))

    @cached_property
    def numerals(self) -> int:
        """How many are numerals: padded decimals or durations."""
        return int(np.count_nonzero(~np.isnan(read_numerals(self.texts))))

    @cached_property
    def padded(self) -> int:
        """How many are decimals whose last zero may matter."""
        return int(np.count_nonzero(matching(self.texts, PADDED))) if self.numerals else 0

    @cached_property
    def has_words(self) -> bool:
        """Whether some text is a word, beside which NA is one too: Namibia, or North America."""
        return not matching(self.texts, NO_WORD).all()

    @cached_property
    def lists(self) -> int:
        """How many are flat lists."""
        return int(np.count_nonzero(are_lists(self.texts)))

    @cached_property
    def share_words(self) -> bool:
        """Whether some word is common to several of the texts, but not to all."""
        texts = self.texts
        if len(texts) < 2 or not matching(texts, r"[^0-9A-Za-z_]").any():  # each is a single word
            return False
        items = items_of(texts)
        sharing = np.bincount(items.codes)
        needed = 2 if len(items.codes) >= LONG_TEXT_WORDS * len(texts) else MIN_SHARING
        return bool(((sharing >= max(needed, MIN_SHARING_SHARE * len(texts))) & (sharing < len(texts))).any())

    @cached_property
    def share_routes(self) -> bool:
        """Whether most are paths, which have fewer routes among them."""
        paths = self.texts
        found = routes_of(paths).drop_null() if matching(paths, "/").any() else NO_LABELS
        return 2 * len(found) > len(paths) >= MIN_PATHS_PER_ROUTE * len(found.unique())

    @cached_property
    def are_nanoseconds(self) -> bool:
        """Whether all have as many digits as the nanoseconds since 1970."""
        return bool(len(self.texts) and matching(self.texts, r"^[0-9]{19}$").all())

    @cached_property
    def latest_hour(self) -> float | None:
        """The latest hour, if most are times of day."""
        hours = [hour_of_day(text) for text in self._like_times()[0]]
        return max(hour or 0 for hour in hours) if hours and None not in hours else None

    @cached_property
    def are_dates(self) -> bool:
        """Whether most are dates."""
        texts, wanted = self._like_times()
        tried = texts[:: len(texts) // MAX_PARSED + 1]
        return sum(parse_date(text) is not None for text in tried) * len(texts) > wanted * len(tried)

    def _like_times(self) -> tuple[list[str], float]:
        """The texts that look like times, unless they are too few; and how many they must exceed."""
        hopeful = np.flatnonzero(matching(self.texts, r"[0-9][:/. -]|[0-9]{8}T"))
        wanted = int(np.count_nonzero(~matching(self.texts, PLACEHOLDER))) / 2 if len(hopeful) else 0
        return self.texts.take(hopeful).to_pylist() if len(hopeful) > wanted else [], wanted


@lru_cache(MAX_REMEMBERED)
def _verdicts(_digest: bytes) -> dict[str, Any]:
    return {}


NO_TEXTS = Probe(NO_LABELS)
