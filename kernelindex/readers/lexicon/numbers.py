"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from math import isfinite
from typing import Literal, NamedTuple

from kernelindex.model.units import parse_unit

# An empty cell is "". Text files hold only strings.
Cell = str | int | float
DecimalMark = Literal[".", ","]

_MISSING = re.compile(
    r"[-–—?/.x]*|n\.?/?a\.?|<na>|[-+]?nan|none|null|nil|[-+]?inf(?:inity)?|#[a-z/0]+[!?]?|tbd"
    r"|oom|out of memory|err(?:or)?|fail(?:ed|ure)?|skip(?:ped)?|timeout|unsupported|crash(?:ed)?",
    re.IGNORECASE,
)
_SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}(?:[ \u00a0\u202f\u2009'’]\d{3})+(?:[.,]\d+)?")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_READINGS: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(rf"[-+]?(?:[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d*)?|\d*\.\d+{_EXPONENT})"),
    ",": re.compile(rf"[-+]?(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d*)?|\d*,\d+{_EXPONENT})"),
}
_TO_PLAIN = {".": str.maketrans("", "", ","), ",": str.maketrans(",", ".", ".")}
_WIDE_PUNCTUATION = str.maketrans("−．，", "-.,")
_DIGITS = r"[-+]?[.,]?\d(?:[\d.,'’]|\s(?=\d{3}))*+(?:[eE][-+]?\d+)?"
_UNIT = r"[^\d\s±+(][^\d±+(]{0,24}?"
_QUANTITY = re.compile(
    rf"({_DIGITS}) ?({_UNIT})?(?: ?(?:±|\+/?-) ?({_DIGITS}) ?({_UNIT})?)?".replace(" ?", r"\s?")
)


class Quantity(NamedTuple):
    number: float
    unit: str | None
    spread: float | None  # in the number's unit


class AmbiguousNumberError(ValueError):
    """A number such as 1,234 in a table that does not show which mark is the decimal one."""


def is_missing(cell: Cell) -> bool:
    """Whether a cell says that there is no value: empty, n/a, NaN, OOM, #DIV/0! and the like."""
    return bool(_MISSING.fullmatch(cell)) if isinstance(cell, str) else not isfinite(cell)


def plain_number(value: object) -> float | None:
    """A finite number from a JSON value or from text that a program wrote; otherwise None."""
    if isinstance(value, str):
        if "_" in value:  # float() would read the shape 64_64_128 as one number
            return None
    elif isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if isfinite(number) else None


@lru_cache(maxsize=4096)
def parse_number(text: str, decimal_mark: DecimalMark | None) -> float | None:
    """Read a number in any spelling. `decimal_mark` decides only where both readings fit."""
    text = _without_spacing(text)
    marks = _possible_marks(text)
    if not marks:
        return plain_number(text)
    mark = marks[0] if len(marks) == 1 else decimal_mark
    if mark is None:
        raise AmbiguousNumberError(text)
    return plain_number(text.translate(_TO_PLAIN[mark]))


def split_quantity(text: str) -> tuple[str, str | None, str] | None:
    """The number, unit and spread of "12.3 ± 0.2 ms" as written. None if the unit is unknown."""
    found = _QUANTITY.fullmatch(text)
    if found is None:
        return None
    number, unit, spread, spread_unit = found.groups()
    if spread_unit == "%" != unit or (unit and spread_unit and unit != spread_unit):
        spread = spread_unit = None
    unit = (unit or spread_unit or "").strip() or None
    return (number, unit, spread or "") if unit is None or parse_unit(unit) else None


@lru_cache(maxsize=4096)
def looks_numeric(cell: Cell) -> bool:
    """Whether a cell is a number, with or without a unit."""
    parts = split_quantity(str(cell))
    return parts is not None and parse_number(parts[0], ".") is not None


def decimal_mark_of(cells: Iterable[Cell]) -> DecimalMark | None:
    """The decimal mark that a table's unambiguous numbers show, if they clearly agree.

    Distinct values are counted, so that a column holding the version "2.4" has one vote.
    """
    votes: dict[DecimalMark, set[str]] = {".": set(), ",": set()}
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            number = _without_spacing(cell.rstrip("%×µ/ " + _LETTERS))
            marks = _possible_marks(number)
            if len(marks) == 1:
                votes[marks[0]].add(number)
                if len(votes[marks[0]]) == _ENOUGH_VOTES:
                    break
    points, commas = len(votes["."]), len(votes[","])
    if points > 2 * commas:
        return "."
    return "," if commas > 2 * points else None


_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ENOUGH_VOTES = 200


def _without_spacing(text: str) -> str:
    if not text.isascii():
        text = text.translate(_WIDE_PUNCTUATION)
    return re.sub(r"[^-+\d.,]", "", text) if _SPACED_THOUSANDS.fullmatch(text) else text


def _possible_marks(text: str) -> list[DecimalMark]:
    return [mark for mark, reading in _READINGS.items() if reading.fullmatch(text)]


def number_text(number: float) -> str:
    """The shortest spelling: 12.0 and 1.2e1 are both "12"."""
    return str(int(number)) if abs(number) < 1e15 and number == int(number) else repr(number)
