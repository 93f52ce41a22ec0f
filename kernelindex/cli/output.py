"""Print records and tables to standard output, and progress and warnings to standard error."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pydantic import BaseModel

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDEST = 120


def plain(text: str) -> str:
    """Replace the control characters in a source's text, so that a terminal only shows it."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def say(message: str = "") -> None:
    click.echo(plain(message))


def warn(message: str) -> None:
    click.echo(plain(message), err=True)


def print_records(records: Iterable["BaseModel"]) -> None:
    for record in records:
        sys.stdout.write(record.model_dump_json() + "\n")


def width() -> int:
    return max(min(shutil.get_terminal_size((100, 24)).columns, _WIDEST), 40)


def _wrapped(text: str, room: int) -> list[str]:
    # Links and ids stay whole, so that they can be copied.
    return textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False) or [""]


def heading(text: str) -> None:
    for line in _wrapped(text, width()):
        click.secho(plain(line), bold=True)


def labelled(pairs: Iterable[tuple[str, object]], indent: int = 2, label_width: int = 0) -> None:
    """Print labels and values in two columns, leaving out values that are None."""
    shown = [(label, str(value)) for label, value in pairs if value is not None]
    label_width = max([label_width, *(len(label) for label, _ in shown)])
    for label, value in shown:
        for number, line in enumerate(_wrapped(value, max(width() - label_width - indent - 2, 20))):
            say(f"{' ' * indent}{'' if number else label:<{label_width}}  {line}")


def table(rows: Sequence[Sequence[str]]) -> None:
    """Print a header and rows. Cells wrap to fit, the widest columns first."""
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    while sum(widths) + 2 * len(widths) > width() and max(widths) > len("0123456789abcdef"):
        widths[widths.index(max(widths))] -= 1
    for number, row in enumerate(rows):
        cells = [textwrap.wrap(cell, max(room, 1)) for cell, room in zip(row, widths, strict=True)]
        for line in zip_longest(*cells, fillvalue=""):
            text = "  ".join(part.ljust(room) for part, room in zip(line, widths, strict=True))
            click.secho(plain(text.rstrip()), bold=number == 0)
