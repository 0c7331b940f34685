"""Dates as spreadsheets and logs write them, put in ISO 8601."""

import re
from typing import NamedTuple

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
DAYS = (
    r"(?P<year>\d{4})(?P<mark>[/.-])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<day>\d\d?)(?P<mark>[/.-])(?P<month>\d\d?)(?P=mark)(?P<year>\d{4})",
    rf"(?P<day>\d\d?)(?P<mark>[/. -])(?P<month>{MONTH_NAME})(?P=mark)(?P<year>\d{{4}})",
    rf"(?P<month>{MONTH_NAME})(?P<mark> )(?P<day>\d\d?),? (?P<year>\d{{4}})",
)
TIME = (
    r"(?:(?:,? | @ |:)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
    r"(?: ?(?:Z|UTC|GMT)| ?(?P<zone>[+-]\d\d:?\d\d)(?: [a-z]{3,5})?)?)?"
)

_FORMS = [re.compile(WEEKDAY + day + TIME, re.IGNORECASE | re.ASCII).fullmatch for day in DAYS]


class Date(NamedTuple):
    """The parts of a date as they were written. `time` is empty, or in ISO 8601 from its `T` on."""

    year: str
    month: int
    day: int
    time: str
    unordered: bool  # the month and the day may be the other way round

    def iso(self, day_first: bool = True) -> str:
        """The date in ISO 8601. `day_first` matters only if it is `unordered`."""
        month, day = (self.day, self.month) if self.unordered and not day_first else (self.month, self.day)
        return f"{self.year}-{month:02}-{day:02}{self.time}"


def parse_date(text: str) -> Date | None:
    """The parts of a date. Whether there is such a day is left to the typing rules.

    >>> parse_date("14/Mar/2024:17:05:00 +0100").iso(), parse_date("3/14/2024 5:05 PM").iso(day_first=False)
    ('2024-03-14T17:05:00+0100', '2024-03-14T17:05')
    """
    found = next(filter(None, (form(text) for form in _FORMS)), None)
    if not found:
        return None
    year, mark, month, day, hour, rest, half, zone = found.group(
        "year", "mark", "month", "day", "hour", "rest", "half", "zone"
    )
    if half:
        hour = int(hour) % 12 + 12 * (half.lower() == "pm")
    time = "" if hour is None else f"T{hour:0>2}{rest}{zone or ''}"
    if not month.isdigit():
        return Date(year, MONTHS.index(month[:3].lower()) + 1, int(day), time, False)
    return Date(year, int(month), int(day), time, mark != "." and found.start("year") > found.start("day"))


def clear_date(text: str) -> str | None:
    """A date in ISO 8601, if its form alone says which part is the day."""
    date = parse_date(text)
    return date.iso() if date and not date.unordered else None
