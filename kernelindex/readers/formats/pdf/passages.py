"""Group the lines of a PDF page into passages, and tell what each is."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Literal

from kernelindex.readers.formats.builder import TextBuilder
from kernelindex.readers.formats.columns import is_numeric
from kernelindex.readers.formats.document import Place, Text
from kernelindex.readers.formats.pdf.lines import SOFT_HYPHEN, Line

# "loose" is what stands by itself: a row of a table, a label in a plot, a formula.
Kind = Literal["prose", "heading", "table caption", "figure caption", "loose"]

SENTENCE_END = tuple(".!?:。！？：")
_CAPTION = re.compile(
    r"(?:(?P<table>Table|TABLE|Tab\.|表)|Figure|FIGURE|Fig\.|图) ?(?:[A-Z]?\.?\d+(?:\.\d+)?|[IVX]+)"
    r"(?:(?P<mark> ?[:：|]|\.(?!\d))|$| (?=[A-Z\u4e00-\u9fff]))"
)
_SECTION_NUMBER = re.compile(
    r"(?:(\d{1,2}(?:\.\d{1,2}){0,3}|[A-H](?:\.\d{1,2}){1,3})\.?|[IVX]{1,4}\.|([A-H]\.))"
    r" [A-Z][A-Za-z]"
)
_NAMED_SECTION = re.compile(r"abstract|references|bibliography|acknowledge?ments?|appendix", re.I)
_BULLET = re.compile(r"[•◦▪●■–-]|\(?\d{1,2}[.)]")
_WORD = re.compile(r"[A-Za-z]{2,}+|[\u4e00-\u9fff]{1,2}")


@dataclass
class Passage:
    lines: list[Line]
    kind: Kind = "loose"

    def text(self) -> Text:
        builder = TextBuilder()
        for line in self.lines:
            builder.add(line.text, Place(page=line.page))
            if not line.text.endswith((SOFT_HYPHEN, "-", "–")) and line.text[-1] < "\u3000":
                builder.separate()
        return builder.build()

    @property
    def size(self) -> float:
        return median(line.size for line in self.lines[:10])

    @property
    def is_item(self) -> bool:
        return bool(_BULLET.fullmatch(self.lines[0].words[0].text))

    @property
    def word_count(self) -> int:
        return sum(len(_WORD.findall(line.text)) for line in self.lines)


def passages_of(lines: list[Line], body_size: float) -> list[Passage]:
    passages: list[Passage] = []
    for line in lines:
        if passages and _continues(passages[-1], line):
            passages[-1].lines.append(line)
        else:
            passages.append(Passage([line]))
    for passage in passages:
        passage.kind = _kind_of(passage, body_size)
    return passages


def heading_level(heading: Passage) -> int:
    number = _SECTION_NUMBER.match(heading.lines[0].text)
    return 2 + (number[1].count(".") if number[1] else bool(number[2])) if number else 2


def _is_row(line: Line) -> bool:
    """Whether a line has the wide gaps or the run of numbers of a table's row."""
    if _CAPTION.match(line.text):
        return False
    gaps = [(after.left - before.right) / line.size for before, after in pairwise(line.words)]
    if len(line.words[0].text) <= 5 and len(line.words) > 3 and not is_numeric(line.words[1].text):
        gaps = gaps[1:]  # the one after a bullet or a section's number
    numbers = sum(is_numeric(word.text) and word.text[-1] not in ",." for word in line.words)
    if numbers >= max(4, 0.7 * len(line.words)):
        return True
    if not gaps or (len(gaps) > 3 and max(gaps) < 1.5 * min(gaps) < 3 and numbers < len(gaps) / 3):
        return False  # justified text, however loose, has even gaps
    return max(gaps) > 1.6 or (sum(gap > 0.8 for gap in gaps) >= 2 and numbers > len(gaps) / 2)


def _continues(passage: Passage, line: Line) -> bool:
    first, last = passage.lines[0], passage.lines[-1]
    em = last.size
    is_next = 0.5 * em < line.baseline - last.baseline < 2.6 * em and line.left < last.right
    if not is_next or _is_row(line) or _is_row(last) or not 0.75 < line.size / em < 1.33:
        return False
    if _CAPTION.fullmatch(last.text):  # "TABLE II" above its title
        return True
    if _is_section_title(last) and last is first and not line.text[0].islower():
        return False
    ended = last.text.endswith(SENTENCE_END)
    is_mid_sentence = line.text[0].islower() and not ended and len(_WORD.findall(last.text)) >= 4
    if is_mid_sentence and line.left < last.right - 10 * em:
        return True
    is_centred = abs(line.left + line.right - last.left - last.right) < 2 * em
    if len(_WORD.findall(last.text)) < 3 and last.right - last.left < 15 * em:
        return False
    if _BULLET.fullmatch(line.words[0].text) and ended:
        return False
    if len(passage.lines) > 1 and line.baseline - last.baseline > _spacing(passage) + 0.3 * em:
        return False
    if len(passage.lines) == 1 and line.baseline - last.baseline > 1.75 * em and ended:
        return False
    if is_centred and line.left > last.left + em:
        return not ended and line.baseline - last.baseline < 1.45 * em
    was_full = max(line.right, first.right) - last.right < line.words[0].right - line.left + 2 * em
    return was_full and line.left < last.left + (0.6 if ended else 6) * em


def _is_section_title(line: Line) -> bool:
    is_item = _BULLET.fullmatch(line.words[0].text)
    return bool(_SECTION_NUMBER.match(line.text)) and len(line.words) < 9 and not is_item


def _spacing(passage: Passage) -> float:
    return passage.lines[1].baseline - passage.lines[0].baseline


def _kind_of(passage: Passage, body_size: float) -> Kind:
    first, last = passage.lines[0], passage.lines[-1]
    if caption := _CAPTION.match(first.text):
        return "table caption" if caption["table"] else "figure caption"
    words = passage.word_count
    if words and words <= 20 and len(passage.lines) <= 3 and not last.text.endswith((".", ",")):
        is_numbered = _SECTION_NUMBER.match(first.text) and first.size > 0.85 * body_size
        has_figures = any(is_numeric(word.text) for word in first.words[1:]) and _is_row(first)
        is_large = first.size > 1.15 * body_size and not _is_row(first)
        if (is_numbered and not has_figures) or is_large or _NAMED_SECTION.fullmatch(first.text):
            return "heading"
    if _is_row(first):
        return "loose"
    is_sentence = words >= 2 and last.text.endswith(SENTENCE_END) and first.size > 0.7 * body_size
    return "prose" if words >= 14 or is_sentence else "loose"
