"""Dates in the spellings that programs, people and spreadsheets use."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache

from kernelindex.readers.lexicon.words import word_list

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAMES = word_list("lexicon.months")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SPELLINGS = [
    re.compile(rf"(?:[a-z]+,? )??{spelling}(?!\d)", re.IGNORECASE)
    for spelling in (
        rf"{_YEAR}(?:[-/._]| ?年 ?)(?P<month>\d{{1,2}})(?:[-/._]| ?月 ?){_DAY}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:\d{{6}})?",
        rf"{_DAY}\.(?P<month>\d{{1,2}})\.{_YEAR}",
        rf"{_DAY}[-. ]+{_MONTH}[-, ]+(?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH} +{_DAY},? (?:[\d:]{{8}} (?:[a-z]{{3,4}} )?)?{_YEAR}",
    )
]
_EITHER_ORDER = re.compile(r"(\d{1,2})[/-](\d{1,2})[/-](\d{4}|\d\d)(?!\d)")
# Spreadsheets count days from the end of 1899; this range is the years 2009 to 2064.
_SERIAL = re.compile(r"([45]\d{4})(?:[.,]\d+)?")


@lru_cache(maxsize=4096)
def parse_date(text: str, day_first: bool | None = None) -> str | None:
    """YYYY-MM-DD, ignoring any time of day. None for 01/02/2024 unless `day_first` is given."""
    text = text.strip()
    for spelling in _SPELLINGS:
        if found := spelling.match(text):
            name = found["month"].lower()
            month = _MONTHS.index(name) + 1 if name in _MONTHS else int(name)
            return _iso(int(found["year"]), month, int(found["day"]))
    if found := _EITHER_ORDER.match(text):
        first, second, year = map(int, found.groups())
        if max(first, second) > 12 or first == second:
            day_first = first > 12
        if day_first is None:
            return None
        return _iso(year, second, first) if day_first else _iso(year, first, second)
    if found := _SERIAL.fullmatch(text):
        return (date(1899, 12, 30) + timedelta(days=int(found[1]))).isoformat()
    return None


def is_day_first(cells: Iterable[object]) -> bool | None:
    """The order of day and month, from the first date that can be read only one way."""
    for cell in cells:
        if isinstance(cell, str) and (found := _EITHER_ORDER.match(cell)):
            first, second = int(found[1]), int(found[2])
            if min(first, second) <= 12 < max(first, second):
                return first > 12
    return None


def _iso(year: int, month: int, day: int) -> str | None:
    try:
        return date(year + 2000 if year < 100 else year, month, day).isoformat()
    except ValueError:
        return None
