"""JSON and JSON Lines, with the line of each value and errors that name the remedy."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.limits import MAX_NESTING
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.text import decode, head, per_snapshot, unfenced

_SCALAR = r'(?:"(?:[^"\\]++|\\.)*+"?|-?\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?|true|false|null|NaN)\s*+'
# Logs open with brackets too ("[1/2] Building", "[0] done"), so a list must be JSON to its end.
_JSON_START = re.compile(
    r"\s*+(?:```\w*+\s++)?(?:(?:\[\s*+)*+\{\s*+[\"}]"
    rf"|(?:\[\s*+)++(?:{_SCALAR},\s*+)*+(?:{_SCALAR}|(?<!\[)|(?=\]))"
    r"(?:[\[{]|\Z|\][ \t]*+(?:[,\]\n]|\Z)))"
)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_BRACKET_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([\[\]{}])', re.DOTALL)
# Group 1 is half of a surrogate pair, which no UTF-8 output can hold.
_ESCAPE = re.compile(r"(?i)\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")
_NOT_SPACE = re.compile(r"\S")
_JSON_DECODER = json.JSONDecoder(strict=False)


def looks_like_json(snapshot: Snapshot) -> bool:
    return bool(_JSON_START.match(head(snapshot)))


@per_snapshot
def load_json(snapshot: Snapshot) -> Any:
    """The file's one JSON value. Bare NaN and Infinity are accepted, as benchmarks write them."""
    values = json_lines(snapshot)
    first = next(values, None)
    if first is None:
        raise InputError(f"{snapshot.name}: the file is empty. Save the results again.")
    if second := next(values, None):
        raise InputError(
            f"{snapshot.name}, line {second[0]}: more follows the JSON value. Remove it."
        )
    return first[1]


def json_lines(snapshot: Snapshot) -> Iterator[tuple[int, Any]]:
    """Each of a file's JSON values with the line it starts on; a value may span lines."""
    return json_values(unfenced(decode(snapshot)), snapshot.name)


def json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """`json_lines` for text that has been taken out of the document called `name`."""
    too_deep = LimitError(
        f"{name}: JSON is nested more than {MAX_NESTING} levels deep. Save a flatter file."
    )
    # Brackets inside strings can only be told apart slowly, so that is the second opinion.
    if _is_too_deep(_all_brackets(text)) and _is_too_deep(_brackets_outside_strings(text)):
        raise too_deep
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], text)
    line, counted, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, end = _JSON_DECODER.raw_decode(text, counted)
        except RecursionError:
            raise too_deep from None
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {error.lineno}: {_json_fault(error)}") from None
        except ValueError:
            raise InputError(f"{name}, line {line}: a number is too long. Shorten it.") from None
        yield line, value


def _is_too_deep(brackets: Iterable[int]) -> bool:
    return MAX_NESTING + 1 in accumulate(map(_BRACKET_STEPS.__getitem__, brackets))


def _all_brackets(text: str) -> bytes:
    return text.encode("ascii", "ignore").translate(None, _NOT_BRACKETS)


def _brackets_outside_strings(text: str) -> Iterator[int]:
    return (ord(found[1]) for found in _STRING_OR_BRACKET.finditer(text) if found[1])


def _json_fault(error: json.JSONDecodeError) -> str:
    before = error.doc[max(error.pos - 200, 0) : error.pos].rstrip()
    rest = error.doc[error.pos : error.pos + 200].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "the JSON stops in mid-value, so the file is cut short. Save or download it again."
    if rest.startswith(("//", "/*", "#")):
        return "JSON allows no comments. Remove the comment."
    if "trailing comma" in error.msg or (before.endswith(",") and rest[0] in "]}"):
        return "JSON allows no comma after the last item. Remove the comma."
    return f"not valid JSON at {rest[:30]!r} ({error.msg}). Correct it or save the file again."


def json_pointer(*steps: str | int) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)
