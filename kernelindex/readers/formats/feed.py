"""An RSS or Atom file. Each item is a part of its own, and its figures link to its address."""

import re
from itertools import pairwise
from typing import Any

from kernelindex.model.notes import Note
from kernelindex.model.origin import is_web_link
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.builder import LineIndex, text_at
from kernelindex.readers.formats.document import Block, Boundary, Document, Heading, Place
from kernelindex.readers.formats.html import BlockBuilder
from kernelindex.readers.text import decode
from kernelindex.sources.credit import plain_text
from kernelindex.sources.feeds import body_of, link_of, parse_whole_feed
from kernelindex.sources.urls import clean_link

# feedparser gives no positions, so these find the lines on which items and their texts start.
_ITEM = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|(<(?:\w++:)?(?:item|entry)[\s/>])", re.S
)
_TITLE, _CONTENT, _SUMMARY = (
    re.compile(
        rf"<(?:{names})(?:\s[^<>]*+)?(?<!/)>\s*+"
        r"(?:<!\[CDATA\[|<div xmlns[^<>]*+>)?+\s*+(?!</|\]\]>)"
    )
    for names in ("title", "content|content:encoded", "description|summary")
)


def parse(snapshot: Snapshot, note: Note) -> Document:
    source = decode(snapshot)
    feed = parse_whole_feed(source.encode(), snapshot.name, "", "utf-8")
    starts = [found.start() for found in _ITEM.finditer(source) if found[1]]
    lines = LineIndex(source)
    blocks: list[Block] = []
    for entry, (start, end) in zip(feed.entries, pairwise([*starts, len(source)]), strict=False):
        item = source[start:end]
        blocks += [Boundary(), *_item_blocks(entry, item, lines.line_at(start), snapshot.name)]
    return Document(blocks, feed.feed.get("title"))


def _item_blocks(entry: Any, source: str, first_line: int, name: str) -> list[Block]:
    def line_of(found: re.Match[str] | None) -> int:
        return first_line + (source.count("\n", 0, found.end()) if found else 0)

    link = link_of(entry) or entry.get("id")
    url = clean_link(link) if is_web_link(link) else None
    builder = BlockBuilder(name, url)
    builder.feed(body_of(entry), line_of(_CONTENT.search(source) or _SUMMARY.search(source)))
    title = text_at(
        plain_text(entry.get("title") or ""), Place(line_of(_TITLE.search(source)), None, url)
    )
    return [Heading(1, title), *builder.finish()] if title.content else builder.finish()
