"""reStructuredText, with Sphinx's directives.

Docutils is not used: it reports no line for the text of a cell, and rejects what Sphinx adds.
"""

import re
from collections.abc import Iterator

from kernelindex.model.errors import LimitError
from kernelindex.model.limits import MAX_NESTING
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.building import TextBuilder, joined, text_at
from kernelindex.readers.formats.document import (
    Block,
    Document,
    Heading,
    Paragraph,
    Place,
    Table,
    Text,
)
from kernelindex.readers.formats.drawn import boxed_table, trimmed
from kernelindex.readers.formats.elements import BlockBuilder
from kernelindex.readers.formats.rst_tables import (
    SIMPLE_BORDER,
    csv_table,
    list_table,
    simple_table,
)
from kernelindex.readers.formats.tex.inline import plain_math
from kernelindex.readers.formats.text import BULLET
from kernelindex.readers.text import decode

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1{2,}+\s*+")
_DIRECTIVE = re.compile(r"\.\. ++([\w:-]+?)::\s*+")
_OPTION = re.compile(r"\s*+:([\w-]++):(?:\s++|$)")
_FOOTNOTE = re.compile(r"\.\. \[[^\]]++\]\s*+")
_CODE_DIRECTIVES = ("code", "code-block", "sourcecode", "parsed-literal")
_UNREAD_DIRECTIVES = ("math", "toctree", "image", "include", "literalinclude", "meta", "contents")
_INLINE = re.compile(
    r"``(?P<literal>.{1,500}?)``|(?::(?P<role>[\w:-]{1,40}):)?`(?P<text>[^`]{1,500}+)`_{0,2}"
    r"|\\(?P<escaped>.)|\*\*|(?<![\w*])\*(?=\S)|(?<=\S)\*(?![\w*])|\[[\w#*]{1,40}+\]_"
)


def parse(snapshot: Snapshot, note: Note) -> Document:
    blocks = rst_blocks(decode(snapshot), 1, snapshot.name)
    return Document(blocks, next((b.text.content for b in blocks if isinstance(b, Heading)), None))


def rst_blocks(source: str, first_line: int, name: str) -> list[Block]:
    numbered = enumerate(source.expandtabs().split("\n"), first_line)
    lines = [Text(line.rstrip(), ((0, Place(at)),)) for at, line in numbered]
    return list(_Parser(name).blocks(lines, 0))


class _Parser:
    def __init__(self, name: str) -> None:
        self._name = name
        self._levels: dict[str, int] = {}  # headings rank in the order their styles appear

    def blocks(self, lines: list[Text], depth: int) -> Iterator[Block]:
        at = 0
        while at < len(lines):
            content = lines[at].content
            if not content:
                at += 1
                continue
            if depth > MAX_NESTING:
                raise LimitError(
                    f"{self._where(lines[at])}: text is indented more than {MAX_NESTING} levels "
                    "deep. Flatten it."
                )
            end, found = self._block_at(lines, at, depth)
            yield from found
            at = end

    def _where(self, line: Text) -> str:
        return f"{self._name}, line {line.place_at(0).line}"

    def _block_at(self, lines: list[Text], at: int, depth: int) -> tuple[int, list[Block]]:
        """Where the block that starts at this line ends, and what it holds."""
        content = lines[at].content
        if content.startswith(" "):
            end = _end_of_indent(lines, at)
            return end, list(self.blocks(_dedented(lines[at:end]), depth + 1))
        if content.startswith(".. ") or content == "..":
            end = _end_of_indent(lines, at + 1)
            return end, self._directive(lines[at], _dedented(lines[at + 1 : end]), depth)
        if SIMPLE_BORDER.fullmatch(content):
            end = _end_of_simple_table(lines, at)
            return end, [_table(simple_table(lines[at:end], self._where(lines[at])))]
        if content.startswith(("+--", "+==", "| ")):
            end = _end_of_paragraph(lines, at)
            table = boxed_table(lines[at:end])
            if table:
                return end, [_table(table.rows)]
        return self._heading(lines, at) or self._paragraph(lines, at)

    def _heading(self, lines: list[Text], at: int) -> tuple[int, list[Block]] | None:
        has_overline = bool(_ADORNMENT.fullmatch(lines[at].content))
        title = at + has_overline
        if title + 1 < len(lines) and _ADORNMENT.fullmatch(lines[title + 1].content):
            style = lines[title + 1].content[0] * (1 + has_overline)
            level = self._levels.setdefault(style, len(self._levels) + 1)
            return title + 2, [Heading(level, _plain(lines[title]))]
        return (at + 1, []) if has_overline else None

    def _paragraph(self, lines: list[Text], at: int) -> tuple[int, list[Block]]:
        bullet = BULLET.match(lines[at].content)
        end = at + 1
        while end < len(lines) and lines[end].content and not BULLET.match(lines[end].content):
            end += 1
        first = lines[at].slice(bullet.end() if bullet else 0, len(lines[at].content))
        text = _plain(joined([first, *map(trimmed, lines[at + 1 : end])]))
        found: list[Block] = [Paragraph(text, "item" if bullet else "text")]
        if text.content.endswith("::") and not bullet:
            start, end = end, _end_of_indent(lines, end)
            found.append(_code(lines[start:end]))
        return end, found

    def _directive(self, line: Text, body: list[Text], depth: int) -> list[Block]:
        marker = _DIRECTIVE.match(line.content) or _FOOTNOTE.match(line.content)
        if marker is None:  # a comment, link target or substitution
            return []
        name = marker[1] if marker.lastindex else "footnote"
        argument = line.slice(marker.end(), len(line.content))
        options, body = _split_options(body)
        if name in _UNREAD_DIRECTIVES or not (body or argument.content):
            return []
        if name in _CODE_DIRECTIVES:
            return [_code(body)]
        if name == "raw":
            return self._raw_html(body) if argument.content == "html" and body else []
        if name in ("list-table", "flat-table"):
            return [_table(list_table(body, self._where(line)), argument)]
        if name == "csv-table":
            header = [options["header"]] if "header" in options else []
            return [_table(csv_table([*header, *body], self._where(line)), argument)]
        if name == "table":
            inside = self.blocks(body, depth + 1)
            return [_table(b.rows, argument) if isinstance(b, Table) else b for b in inside]
        return list(self.blocks(body if name == "figure" else [argument, *body], depth + 1))

    def _raw_html(self, body: list[Text]) -> list[Block]:
        builder = BlockBuilder(self._name)
        builder.feed("\n".join(line.content for line in body), body[0].place_at(0).line or 1)
        return builder.finish()


def _end_of_indent(lines: list[Text], at: int) -> int:
    while at < len(lines) and lines[at].content[:1] in ("", " "):
        at += 1
    return at


def _end_of_paragraph(lines: list[Text], at: int) -> int:
    while at < len(lines) and lines[at].content:
        at += 1
    return at


def _end_of_simple_table(lines: list[Text], start: int) -> int:
    for at in range(start + 1, len(lines)):
        is_last = at + 1 == len(lines) or not lines[at + 1].content
        if is_last and SIMPLE_BORDER.fullmatch(lines[at].content):
            return at + 1
    return len(lines)


def _dedented(lines: list[Text]) -> list[Text]:
    indents = (len(line.content) - len(line.content.lstrip(" ")) for line in lines if line.content)
    indent = min(indents, default=0)
    return [Text(line.content[indent:], line.places[:1]) for line in lines]


def _split_options(body: list[Text]) -> tuple[dict[str, Text], list[Text]]:
    options: dict[str, Text] = {}
    for at, line in enumerate(body):
        option = _OPTION.match(line.content)
        if option is None:
            return options, body[at:]
        options[option[1]] = line.slice(option.end(), len(line.content))
    return options, []


def _code(lines: list[Text]) -> Paragraph:
    content = "\n".join(line.content for line in lines)
    place = lines[0].place_at(0) if lines else Place()
    return Paragraph(text_at(content, place, verbatim=True), "code")


def _table(rows: list[list[Text]], caption: Text | None = None) -> Table:
    plain = {id(cell): _plain(cell) for row in rows for cell in row}
    grid = [[plain[id(cell)] for cell in row] for row in rows]
    return Table(grid, None, _plain(caption) if caption and caption.content else None)


def _plain(text: Text) -> Text:
    """The text without its inline markup."""
    builder = TextBuilder()

    def keep(start: int, end: int) -> None:
        part = text.slice(start, end)
        ends = [*(offset for offset, _ in part.places[1:]), end - start]
        for (offset, place), stop in zip(part.places, ends, strict=False):
            builder.add(part.content[offset:stop], place)

    position = 0
    for markup in _INLINE.finditer(text.content):
        keep(position, markup.start())
        position = markup.end()
        if markup["role"] == "math":
            builder.add(plain_math(markup["text"]), text.place_at(markup.start()))
        elif markup["text"] and markup["role"] not in ("cite", "cite:p", "cite:t"):
            builder.add("^" * (markup["role"] == "sup"), text.place_at(markup.start()))
            keep(markup.start("text"), markup.start("text") + len(markup["text"].split("<")[0]))
        elif markup["literal"] or (markup["escaped"] or "").strip():
            keep(*markup.span("literal" if markup["literal"] else "escaped"))
    keep(position, len(text.content))
    return builder.build()
