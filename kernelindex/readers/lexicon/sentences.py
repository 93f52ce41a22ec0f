"""Splits text into sentences of bounded length, which keeps every later rule linear."""

import re
from collections.abc import Iterator
from itertools import islice

from kernelindex.readers.keys import sentence_ends

MAX_SENTENCE = 900
_MAX_NUMBERS = 60
_NUMBER = re.compile(r"[0-9][0-9.]*")

COLONS = (":", "：")
_ASIDE = re.compile(r"[(（][^()（）]*[)）]")


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence."""
    start = 0
    for end in sentence_ends(text):
        yield from _bounded(text, start, end)
        start = end


def sentences(text: str) -> Iterator[str]:
    return (text[start:end] for start, end in sentence_spans(text))


def without_asides(text: str) -> str:
    """The text with whatever stands in round brackets blanked out, so offsets still hold."""
    return _ASIDE.sub(lambda aside: " " * len(aside[0]), text)


def last_words(text: str, count: int) -> str:
    """The last `count` words of a text, with one space between them."""
    return " ".join(text.split()[-count:])


def _bounded(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while (limit := _limit(text, start, end)) < end:
        window = ((start + limit) // 2, limit)
        pauses = (text.rfind(pause, *window) for pause in ("; ", "；", ", ", "，", " "))
        cut = next((pause + 1 for pause in pauses if pause >= 0), window[1])
        yield from _trimmed(text, start, cut)
        start = cut
    yield from _trimmed(text, start, end)


def _limit(text: str, start: int, end: int) -> int:
    """How far a sentence may run: rules look along its lists, so its numbers are bounded too."""
    end = min(end, start + MAX_SENTENCE)
    surplus = next(islice(_NUMBER.finditer(text, start, end), _MAX_NUMBERS, None), None)
    return surplus.start() if surplus else end


def _trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    piece = text[start:end]
    if piece.strip():
        yield end - len(piece.lstrip()), start + len(piece.rstrip())
