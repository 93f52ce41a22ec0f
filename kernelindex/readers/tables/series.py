"""What readers of structured files share: a pool of series, and a count of rows left out."""

import math
import re
from collections import Counter
from typing import Any

from kernelindex.model.figure import Series
from kernelindex.model.gpus import parse_gpu
from kernelindex.model.notes import Note
from kernelindex.model.vocabulary import find_dtypes, parse_dtype
from kernelindex.readers.lexicon.numbers import is_missing

_BOOLEANS = {"true": True, "false": False}
_SWITCH_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "t", "on", "1", "sparse", "causal"), True),
    **dict.fromkeys(("false", "no", "n", "f", "off", "0", "dense", "none", "non-causal"), False),
}


class SeriesPool:
    """Gives equal descriptions one `Series`, so that a sweep is stored once."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], Series] = {}

    def get(
        self, *, device: str | None = None, precision: str | None = None, **said: Any
    ) -> Series:
        """`device` and `precision` are the source's words, kept as context if we lack a name."""
        said = {name: value for name, value in said.items() if value is not None}
        context = without_blanks(said.pop("context", {}))
        hardware = parse_gpu(device) if device else None
        if device and not (
            hardware and (hardware.gpu or device in (hardware.arch, hardware.vendor))
        ):
            context["device"] = device
        dtype = _dtype(precision) if precision else None
        if precision and not parse_dtype(precision):
            context["precision"] = precision
        stated = hardware.fields() if hardware else {}
        defaults = {"method": "structured", "unit": None, "dtype": dtype}
        scalars = {**defaults, **stated, **said}
        identity = frozenset(scalars.items()), repr(context)
        if identity not in self._known:
            self._known[identity] = Series(**scalars, context=context)
        return self._known[identity]


def _dtype(precision: str) -> str | None:
    named = find_dtypes(precision)
    return parse_dtype(precision) or (named[0] if len(named) == 1 else None)


def without_blanks(facts: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value not in (None, "", {}, [])}


def workload_name(base: str, settings: dict[str, Any]) -> str:
    """A workload with the settings that change its work, spelled the same for equal settings."""
    listed = sorted(f"{name}={value}".lower() for name, value in without_blanks(settings).items())
    return f"{base}/{','.join(listed)}" if listed else base


def spread_of(deviation: float | None, figure: float) -> dict[str, Any]:
    """The detail that gives a deviation as a share of its figure; empty if there is none."""
    share = abs(deviation / figure) if deviation and figure else 0
    return {"spread": round(share, 4)} if 0 < share < math.inf else {}


class Skipped:
    """Rows left out, by reason, with the place of the first."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, reason: str, place: str) -> None:
        self._counts[reason] += 1
        self._first.setdefault(reason, place)

    def report(self, name: str, note: Note) -> None:
        for reason, count in self._counts.items():
            note(f"{name}: left out {reason} ({count:,}, the first at {self._first[reason]}).")


def typed(text: str | None) -> str | int | bool | None:
    """Whole numbers and truth values as such, however a spreadsheet respelled them."""
    if text and (whole := re.fullmatch(r"(-?[1-9]\d{0,14}|0)(?:[.,]0+)?", text)):
        return int(whole[1])
    return _BOOLEANS.get(text.lower(), text) if text else None


def with_switches(context: dict[str, Any]) -> dict[str, Any]:
    """`sparse` and `causal` as truth values. A pattern such as 2:4 is kept as `sparsity`."""
    for name in ("sparse", "causal"):
        written = context.pop(f"is_{name}", context.get(name))
        if written is None:
            continue
        word = str(written).lower()
        if word in _SWITCH_WORDS:
            context[name] = _SWITCH_WORDS[word]
        elif is_missing(word):
            context[name] = None
        elif name == "sparse":
            context |= {"sparse": True, "sparsity": written}
        else:
            context[name] = written
    return context


def is_plain_product(context: dict[str, Any]) -> bool:
    return context.get("sparse") is not True and context.get("pass") in (None, "forward")
