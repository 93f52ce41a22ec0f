"""Look into JSON whose structure cannot be trusted."""

from collections.abc import Iterable
from typing import Any

from kernelindex.model.assemble import as_written
from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.model.terms import Shape
from kernelindex.readers.formats.json import looks_like_json
from kernelindex.readers.formats.json_tables import json_documents
from kernelindex.readers.lexicon.dates import parse_date
from kernelindex.readers.lexicon.numbers import plain_number
from kernelindex.readers.text import head


def first_value(snapshot: Snapshot, *words: str) -> Any:
    """For recognisers: the first value of a JSON file that has these words near its start."""
    start = head(snapshot)
    if not looks_like_json(snapshot) or not all(word in start for word in words):
        return None
    try:
        return json_documents(snapshot)[0][1]
    except InputError:
        return None


def changed_format(snapshot: Snapshot, format_name: str, lacking: str) -> InputError:
    """The error for a file that lacks something that its format requires."""
    return InputError(
        f"{snapshot.name}: not a {format_name} file: it lacks {lacking}. "
        "If the format has changed, describe it with a mapping."
    )


def at(value: Any, *keys: str) -> Any:
    """The value under these nested keys; None if one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(value: Any, *keys: str) -> dict[str, Any]:
    found = at(value, *keys)
    return found if isinstance(found, dict) else {}


def list_at(value: Any, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def text_at(value: Any, *keys: str) -> str | None:
    found = at(value, *keys)
    return (" ".join(str(found).split()) or None) if isinstance(found, str | int | float) else None


def id_at(value: Any, *keys: str) -> str | None:
    """An id as text, without the ".0" that an export through a data frame adds."""
    text = text_at(value, *keys)
    return text and text.removesuffix(".0")


def date_at(value: Any, *keys: str) -> str | None:
    return parse_date(text_at(value, *keys) or "")


def note_unread_dates(snapshot: Snapshot, entries: Iterable[Any], key: str, note: Note) -> None:
    written = (text for entry in entries if (text := text_at(entry, key)))
    if unread := [text for text in written if parse_date(text) is None]:
        note(
            f"{snapshot.name}: left out dates that are unclear ({len(unread):,}, the first is "
            f"'{unread[0][:40]}'). Write dates as YYYY-MM-DD."
        )


def positive_at(value: Any, *keys: str) -> float | None:
    """A number above 0. Benchmarks write 0 for a time that they did not measure."""
    number = plain_number(at(value, *keys))
    return number if number is not None and number > 0 else None


def sizes_in(axes: dict[str, Any]) -> Shape:
    numbers = ((name, plain_number(size)) for name, size in axes.items())
    return {name: as_written(size) for name, size in numbers if size is not None}


def sizes_key(sizes: Shape) -> str:
    """Sizes as part of a key."""
    return ",".join(f"{name}={size}" for name, size in sorted(sizes.items()))
