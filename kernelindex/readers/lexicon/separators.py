"""Decimal commas and spaced thousands: "1,8x", "1 550 TFLOPS", "1.234,5 ms".

The same marks part the members of a list, so a number that could be either is not read.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Literal

from kernelindex.model.figure import Figure

_SPACES = " \u00a0\u2007\u2009\u200a\u202f"
_START = r"(?<![0-9A-Za-z_^@])(?<![0-9][.,])"
_SEPARATED = re.compile(
    rf"{_START}(?:(?P<grouped>[1-9][0-9]{{0,2}}(?:[{_SPACES}'’][0-9]{{3}}){{1,5}})"
    r"(?:[.,][0-9]{1,9})?"
    r"|(?P<dotted>[1-9][0-9]{0,2}(?:\.[0-9]{3}){1,5}),[0-9]{1,9}"
    rf"|(?P<spaced>[0-9]{{1,3}}\.[0-9]{{3}}(?:[{_SPACES}][0-9]{{3}}){{1,3}})"
    r"|(?P<lakhs>[1-9][0-9]?(?:,[0-9]{2}){1,4},[0-9]{3})"
    r"|(?![1-9][0-9]{0,2},[0-9]{3}(?![0-9]))(?P<whole>[0-9]{1,9}),(?P<fraction>[0-9]{1,9}))"
    r"(?![0-9]|[.,][0-9])"
)
# What may stand between a number and its unit: the other end of a range, or a spread.
_REST = re.compile(
    r"(?: ?(?:--?|[–—−~±]|\+/?-|to |and ) ?[0-9]{1,9}(?:[ .,'’][0-9]{1,9}){0,5})?",
)
_SIZE_BEFORE = re.compile(
    r"(?:\b(?:batch(?:[ _]sizes?|es)?|bs|sizes|length|len|dims?|heads|rank|layers?|steps?|tp|gpus)"
    r"(?: of| ?[=:])?|\b[a-z]{1,2} ?=) ?$",
    re.IGNORECASE,
)
# "per step: 1 550 ms" and "t = 1 550 ms" only look like "batch 8 550 TFLOPS".
_MAY_LEAD_A_FIGURE = re.compile(r"(?::|(?:\bper|[0-9]) \w+|\b[tT] ?=) ?$")
_FIGURE_NEXT = re.compile(
    r"(?:^|[(\[~≈<>≤≥:→±/|]|[^0-9][,;.]|[0-9x] ?[-–—]|\b(?:at|to|of|from|is|are|was|and|about"
    r"|around|over|under|than|nearly|roughly|only|vs\.?|between|by|in"
    r"|(?:reach|achiev|deliver|sustain|serv|tak|process|generat|us|need|giv|averag|measur)"
    r"(?:e|s|es|ed|ing)?|hits?|gets?|took)) ?$",
    re.IGNORECASE,
)
_WRITTEN = re.compile(rf"{_START}[0-9]{{1,9}}[.,][0-9]{{1,9}}(?![0-9]|[.,][0-9])")
_EITHER_WAY = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_NEAR_LINES = 5

Mark = Literal[",", ".", "either"]


def with_english_separators(text: str, has_unit: Callable[[int], bool] | None = None) -> str:
    """The text, at the same offsets, with "1.8x" for "1,8x" and "___" for a doubtful number.

    `has_unit` says whether a unit starts at an offset. Without it the text is a table's cell,
    where a figure needs none.
    """
    pieces, position = [], 0
    while number := _SEPARATED.search(text, position):
        rest = _REST.match(text, number.end())
        assert rest
        is_figure = has_unit is None or has_unit(number.end()) or has_unit(rest.end())
        before = text[max(number.start() - 24, 0) : number.start()]
        english = _english(number, before, is_figure, is_cell=has_unit is None)
        if english is None:  # half of a range would be a wrong figure too
            english = "_" * (rest.end() - number.start())
        pieces += [text[position : number.start()], english]
        position = number.start() + len(english)
    return "".join(pieces) + text[position:]


def _english(number: re.Match[str], before: str, is_figure: bool, *, is_cell: bool) -> str | None:
    written, follows_size = number[0], bool(_SIZE_BEFORE.search(before))
    if number["lakhs"] or number["spaced"]:
        return None if is_figure else written
    if number["dotted"]:
        return written.translate(str.maketrans(".,", ",.")) if is_figure else None
    if number["grouped"]:
        is_one_number = re.search(r"['’]|\s0", written)
        if follows_size and not is_one_number:
            is_size = " " in written and not _MAY_LEAD_A_FIGURE.search(before)
            return written.partition(" ")[0] if is_size else None
        if is_one_number or (is_figure and _FIGURE_NEXT.search(before)):
            return re.sub(r"[\s'’]", ",", written.replace(",", "."))
        return None
    if follows_size:
        return None if is_figure else written
    is_short = len(number["fraction"]) <= 2 and (is_cell or len(number["whole"]) <= 3)
    is_decimal = is_short or number["whole"] == "0" or (is_cell and len(number["whole"]) == 1)
    return written.replace(",", ".") if is_figure and is_decimal else None


def without_ambiguous(figures: list[Figure]) -> list[Figure]:
    """Beside decimal commas, "1,250" and "1.250" could each be 1250 or 1.25, so they are dropped.

    That holds in the whole of a document that mostly writes commas, and else on neighbouring lines.
    """
    marks = {figure: _decimal_mark(figure) for figure in figures}
    counts = Counter(marks.values())
    if not (counts[","] and counts["either"]):
        return figures
    near = {
        (figure.page, (figure.line or 0) + step)
        for figure in figures
        if marks[figure] == ","
        for step in range(-_NEAR_LINES, _NEAR_LINES + 1)
    }
    doubtful = {
        figure
        for figure, mark in marks.items()
        if mark == "either"
        and (counts[","] > counts["."] or (figure.page, figure.line or 0) in near)
    }
    return [
        figure
        for figure in figures
        if figure not in doubtful
        and not (figure.series.method == "derived" and doubtful & {to for _, to in figure.links})
    ]


def _decimal_mark(figure: Figure) -> Mark | None:
    """How a figure's number is written in its quote."""
    if figure.series.method not in ("prose", "table"):
        return None
    for written in _WRITTEN.findall(figure.quote or ""):
        if _EITHER_WAY.fullmatch(written):
            if float(written.replace(",", "")) == abs(figure.figure):
                return "either"
        elif float(written.replace(",", ".")) == abs(figure.figure):
            return "," if "," in written else "."
    return None
