"""RSS and Atom files. Each item is a part of its own, and its figures link to its address."""

import re
from html.entities import name2codepoint

from lxml import etree

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.model.origin import is_web_link
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.building import text_at
from kernelindex.readers.formats.document import Block, Boundary, Document, Heading, Place
from kernelindex.readers.formats.elements import BlockBuilder
from kernelindex.readers.text import decode
from kernelindex.sources.pages import clean_link

# The full text where there is one, since a summary repeats its figures.
_BODIES = ("encoded", "content", "description", "summary")
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?:(#?\w{1,32});)?", re.DOTALL)
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def parse(snapshot: Snapshot, note: Note) -> Document:
    root = _parse_xml(snapshot)
    channel = _child(root, "channel")
    title = _child(root if channel is None else channel, "title")
    blocks = []
    for item in root.iter("{*}item", "{*}entry"):
        blocks += [Boundary(), *_item_blocks(item, snapshot)]
    return Document(blocks, None if title is None else title.text)


def _parse_xml(snapshot: Snapshot) -> etree._Element:
    source = _CONTROL_CHARACTERS.sub(" ", _AMPERSAND.sub(_repaired, decode(snapshot)))
    # Blank lines before the declaration are a common fault. Moving them keeps the line numbers.
    source = re.sub(r"\A(\s*+)<\?xml[^>]*+>", r"\1", source)
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        return etree.fromstring(source.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{snapshot.name}, line {error.lineno}: the feed is not well-formed XML ({error.msg}). "
            "Download it again, or ingest the pages that it links to."
        ) from None


def _repaired(ampersand: re.Match[str]) -> str:
    """Feeds often hold HTML's entities and bare ampersands, which XML does not allow."""
    name = ampersand[1]
    if ampersand[0].startswith("<") or name == "apos" or (name and name.startswith("#")):
        return ampersand[0]
    if name in name2codepoint:
        return f"&#{name2codepoint[name]};"
    return "&amp;" + ampersand[0][1:]


def _item_blocks(item: etree._Element, snapshot: Snapshot) -> list[Block]:
    url = _address(item)
    builder = BlockBuilder(snapshot.name, url)
    bodies = (body for name in _BODIES for body in item.iterchildren(f"{{*}}{name}"))
    body = next((body for body in bodies if len(body) or (body.text or "").strip()), None)
    if body is not None and len(body):
        builder.feed(etree.tostring(body, encoding="unicode", with_tail=False), body.sourceline)
    elif body is not None and body.get("type") == "text":
        builder.write(body.text, body.sourceline)
    elif body is not None:
        builder.feed(body.text, body.sourceline)
    title = _child(item, "title")
    if title is None:
        return builder.finish()
    heading = text_at("".join(title.itertext()), Place(title.sourceline, None, url))
    return [Heading(1, heading), *builder.finish()]


def _address(item: etree._Element) -> str | None:
    for element in (*item.iterchildren("{*}link"), *item.iterchildren("{*}guid", "{*}id")):
        address = (element.get("href") or element.text or "").strip()
        if element.get("rel", "alternate") == "alternate" and is_web_link(address):
            return clean_link(address)
    return None


def _child(parent: etree._Element, name: str) -> etree._Element | None:
    return next(parent.iterchildren(f"{{*}}{name}"), None)
