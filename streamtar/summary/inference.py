"""What a field's cells add up to: its type, and the reading of the cells that could mean two things."""

import re
from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa

from streamtar.core.arrays import Floats, Labels
from streamtar.core.columns import NO_LABELS, matching
from streamtar.core.numerals import PADDED, read_numerals
from streamtar.core.times import DATE_NAME, Times
from streamtar.summary.probe import PLACEHOLDER, Probe
from streamtar.summary.tables import FieldTable

FieldType: TypeAlias = Literal["number", "category", "timestamp"]

DIGIT_CODE = r"^[0-9]+(e[0-9]+)?$"  # digits stay text only with a leading zero, in a 64-bit id or in a hash
MIN_DIGIT_CODE_SHARE = 0.01  # of a field's numbers: with more digit codes beside them, all are codes
MAX_NAMED_DURATIONS = 10  # so few are settings, such as 5m and 1h, and read best as they were spelled
BARE_M = r"^[0-9.]+ ?m$"  # without other units beside them, these may be metres or millicores
VERSION_NAME = re.compile(r"(?i:(version|release|(^|[\W_])ver)$)")
MAX_VERSIONS = 64  # in use at one time; prices and measurements take more values
MAX_MAJOR = 9999  # a version's, which may be a year
MAX_MINOR = 50  # a version's; a price's cents reach .50 or .99
MAX_SUCCESSIVE = 8  # values of equal width, such as 3.10 to 3.13, that need not be a measurement
TIME_NAME = re.compile(r"(?i:time|epoch|(^|[\W_])(t|ts|start|end|started|ended|seen)($|[\W_]))")
RECENT = (1e9, 2.5e9)  # epoch seconds, from 2001 to 2049
MAX_EPOCH_SPAN = 4e8  # seconds, about 12 years; nanoseconds of latency that lie in `RECENT` spread further
DURATION_NAME = re.compile(r"(?i)dur|elapsed|took|length|latency|wait|spent|uptime|avg|average|total|runtime")
MIN_CLOCK_HOUR = 8  # times like 00:04:03 that never get this late are durations


def counts_of(table: FieldTable) -> dict[str, float]:
    """How many cells are of each type."""
    return {
        "number": table.numbers.sums[:, 0].sum() if table.numbers else 0,
        "category": table.texts.sums[:, 0].sum() + table.texts.evicted[0] if table.texts else 0,
        "timestamp": table.instants,
    }


def type_of(name: str, table: FieldTable, probe: Probe) -> FieldType:
    """The type that a field's name and cells suggest."""
    counts = counts_of(table)
    return "timestamp" if _holds_times(name, table, counts, probe) else _commonest_type(name, table, counts, probe)


def _commonest_type(name: str, table: FieldTable, counts: Mapping[str, float], probe: Probe) -> FieldType:
    """The type of most cells. A placeholder such as `-` has no say."""
    numbers, words, codes, padded = counts["number"], counts["category"], 0.0, NO_LABELS
    if texts := table.texts:
        labels, events = texts.labels, texts.sums[:, 0]
        is_numeral = np.zeros(len(labels), bool)
        if probe.numerals or probe.texts is not labels:
            is_numeral = ~np.isnan(read_numerals(labels))
        evicted = texts.evicted[0] * (probe.numerals / len(probe.texts)) if probe.numerals else 0
        if is_numeral.any():
            is_padded = is_numeral.copy()
            is_padded[is_numeral] = matching(labels.filter(is_numeral), PADDED)
            padded = labels.filter(is_padded)
            if not (texts.floor or table.numbers or _are_measured(labels.filter(is_numeral & ~is_padded))):
                is_numeral = is_padded
        numbers += events[is_numeral].sum() + evicted
        if not (numbers or counts["timestamp"]):
            return "category"
        words -= events[is_numeral | matching(labels, PLACEHOLDER)].sum() + evicted
        # Postcodes and long ids show themselves by the few that are no numbers. One stray 007 is not enough.
        codes = events[matching(labels, DIGIT_CODE)].sum() if numbers else 0.0
    if counts["timestamp"] > numbers + words:
        return "timestamp"
    is_number = numbers > words and codes <= MIN_DIGIT_CODE_SHARE * numbers
    return "number" if is_number and not _are_versions(name, table, padded) else "category"


def _holds_times(name: str, table: FieldTable, counts: Mapping[str, float], probe: Probe) -> bool:
    """Whether a field's numbers or texts are times, such as epoch seconds, log times or times of day."""
    is_text = not (table.numbers and counts["number"] > counts["category"])
    if not is_text or probe.are_nanoseconds:
        if not (TIME_NAME.search(name) or DATE_NAME.search(name)):
            return False
        numbers = table.numbers.edges if table.numbers and not is_text else probe.texts.cast(pa.float64()).to_numpy()
        instants = Times.of_numbers(numbers[numbers > 0], name).instants  # 0 and -1 often stand for "never"
        if not len(instants) or not (RECENT[0] <= instants.min() and instants.max() < RECENT[1]):
            return False
        return bool(np.ptp(instants) < MAX_EPOCH_SPAN)
    if probe.latest_hour is not None:
        return probe.latest_hour >= MIN_CLOCK_HOUR and not DURATION_NAME.search(name)
    return probe.are_dates


def _are_measured(durations: Labels) -> bool:
    return len(durations) > MAX_NAMED_DURATIONS and not matching(durations, BARE_M).all()


def _are_versions(name: str, table: FieldTable, padded: Labels) -> bool:
    """Whether decimals count up as 3.9, 3.10, 3.11 do, where prices keep to one width and fill the cents."""
    if not (len(padded) or VERSION_NAME.search(name)):
        return False
    plain: Floats = table.numbers.edges if table.numbers else np.empty(0)
    values = np.concatenate([plain, padded.cast(pa.float64()).to_numpy()])
    if len(values) > MAX_VERSIONS or (table.numbers and table.numbers.level) or (np.abs(values) > MAX_MAJOR).any():
        return False
    hundredths = np.round(values * 100)
    if (hundredths / 100 != values).any():
        return False
    if VERSION_NAME.search(name):
        return bool((hundredths % 100).any())
    is_short = (hundredths % 10 == 0) & (np.arange(len(values)) < len(plain))
    minors = np.where(is_short, hundredths % 100 / 10, hundredths % 100)
    if minors.max() >= MAX_MINOR:
        return False
    return bool(minors[is_short].any() or (len(values) <= MAX_SUCCESSIVE and 1 in np.diff(np.sort(hundredths))))
