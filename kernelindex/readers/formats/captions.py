"""Give tables their captions."""

import re
from dataclasses import replace

from kernelindex.readers.formats.building import joined
from kernelindex.readers.formats.document import Block, Paragraph, Place, Table, Text

_TABLE_CAPTION = re.compile(r"(?:Table|TABLE|Tab\.|表) ?(?:\d+|[IVX]+)? ?[:：.](?!\d)|表 ?\d+ ")
_MAX_SHARED = 1_000


def captioned(blocks: list[Block], captions: list[Text]) -> list[Block]:
    """The contents of a float, with its captions: in order, where each table has one."""
    tables = {at: block for at, block in enumerate(blocks) if isinstance(block, Table)}
    is_paired = len(captions) == len(tables) and not any(t.caption for t in tables.values())
    # A shared caption is context for each table but is stated once, so its copies have no place.
    shared = Text(" ".join(text.content for text in captions)[:_MAX_SHARED], ((0, Place()),))
    result = list(blocks)
    for index, (at, table) in enumerate(tables.items()):
        if is_paired:
            result[at] = replace(table, caption=captions[index])
        elif captions:
            own = table.caption or Text("", ())
            is_short = len(own.content) < _MAX_SHARED
            result[at] = replace(table, caption=joined([own, shared]) if is_short else own)
    return result if is_paired else [*result, *(Paragraph(text, "caption") for text in captions)]


def with_captions(blocks: list[Block]) -> list[Block]:
    """Attach each "Table 2: ..." paragraph to the bare table before it, or else after it."""
    result: list[Block] = []
    for block in blocks:
        pair = (result[-1], block) if result else ()
        table = next((b for b in pair if isinstance(b, Table) and b.caption is None), None)
        caption = next((b for b in pair if isinstance(b, Paragraph) and _is_caption(b)), None)
        if table and caption:
            result[-1] = replace(table, caption=caption.text)
        else:
            result.append(block)
    return result


def _is_caption(paragraph: Paragraph) -> bool:
    return paragraph.kind != "code" and bool(_TABLE_CAPTION.match(paragraph.text.content))
