"""Dates and times of day as spreadsheets and logs write them, put in ISO 8601."""

import re
from typing import NamedTuple

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
CLOCK = r"(?P<hour>\d\d?)(?P<rest>:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?)(?: ?(?P<half>[ap]m))?"
# A zone's name is passed over, since names such as IST and CST are ambiguous.
ZONE = r"(?: ?(?:Z|(?-i:[A-Z]{3,4})))?(?: ?(?P<zone>[+-]\d\d:?\d\d))?(?: [a-z]{3,5}| \([a-z ]+\))?"
TIME = rf"(?:(?:,? +| @ | at |[:T-]){CLOCK}{ZONE})?"
YEAR = r"(?P<year>\d{4}|\d\d)"
FORMS = (
    r"(?P<year>\d{4})(?P<mark>[/.-])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)" + TIME,
    rf"(?P<day>\d\d?)(?P<mark>[/.-])(?P<month>\d\d?)(?P=mark){YEAR}" + TIME,
    rf"(?P<day>\d\d?)(?P<mark>[/. -])(?P<month>{MONTH_NAME})(?P=mark){YEAR}" + TIME,
    rf"(?P<month>{MONTH_NAME})(?P<mark> )(?P<day>\d\d?),? (?P<year>\d{{4}})" + TIME,
    rf"(?P<month>{MONTH_NAME})(?P<mark> +)(?P<day>\d\d?) {CLOCK}{ZONE}(?: (?P<year>\d{{4}}))?",  # ctime, syslog
    r"(?P<year>\d{4})(?P<mark>)(?P<month>\d\d)(?P<day>\d\d)[T ](?P<hour>\d\d)(?P<rest>:?\d\d:?\d\d)(?P<half>)" + ZONE,
)
FIRST_SHORT_YEAR = 69  # as in POSIX: 69 is 1969, and 68 is 2068

_FORMS = [re.compile(rf"\[?{WEEKDAY}{form}\]?", re.IGNORECASE | re.ASCII).fullmatch for form in FORMS]
_time_of_day = re.compile(CLOCK + r"(?:Z|[+-]\d\d:?\d\d)?", re.IGNORECASE | re.ASCII).fullmatch


class Date(NamedTuple):
    """The parts of a date as they were written. `time` is empty, or in ISO 8601 from its `T` on."""

    year: str  # empty in syslog's form
    month: int
    day: int
    time: str
    unordered: bool  # the month and the day may be the other way round

    def iso(self, day_first: bool = True) -> str:
        """The date in ISO 8601. `day_first` matters only if it is `unordered`."""
        month, day = (self.day, self.month) if self.unordered and not day_first else (self.month, self.day)
        return f"{self.year}-{month:02}-{day:02}{self.time}"

    @property
    def day_first(self) -> bool | None:
        """Which order an `unordered` date shows by a number past 12, if it has one."""
        return self.day > 12 if self.unordered and max(self.day, self.month) > 12 else None


def parse_date(text: str) -> Date | None:
    """The parts of a date. Whether there is such a day is left to the caller.

    >>> parse_date("14/Mar/2024:17:05:00 +0100").iso(), parse_date("3/14/24 5:05 PM").iso(day_first=False)
    ('2024-03-14T17:05:00+0100', '2024-03-14T17:05')
    """
    found = next(filter(None, (form(text) for form in _FORMS)), None)
    if not found:
        return None
    year, mark, month, day, hour, rest, half, zone = found.group(
        "year", "mark", "month", "day", "hour", "rest", "half", "zone"
    )
    if year and len(year) == 2:
        if mark != "/" and month.isdigit() and hour is None:
            return None  # 1.2.24 is more likely a version
        year = ("19" if int(year) >= FIRST_SHORT_YEAR else "20") + year
    if rest and rest.isdigit():
        rest = f":{rest[:2]}:{rest[2:]}"
    time = "" if hour is None else f"T{_hour(hour, half):02}{rest}{zone or ''}"
    if not month.isdigit():
        return Date(year or "", MONTHS.index(month[:3].lower()) + 1, int(day), time, False)
    return Date(year, int(month), int(day), time, mark != "." and found.start("year") > found.start("day"))


def hour_of_day(text: str) -> int | None:
    """The hour of a time of day.

    >>> hour_of_day("18:04:03"), hour_of_day("6:04 pm"), hour_of_day("45:10")
    (18, 18, None)
    """
    found = _time_of_day(text)
    return hour if found and (hour := _hour(*found.group("hour", "half"))) < 24 else None


def _hour(hour: str, half: str | None) -> int:
    return int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
