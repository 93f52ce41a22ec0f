"""Split HTML into tags and text, each with its offset.

lxml gives no position for text, and the standard library's parser takes quadratic time on
unclosed tags in Python versions that we support.
"""

import re
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<[!?][^<>]*+>"
    r"""|<(?P<slash>/?)(?P<name>[a-zA-Z][\w:.-]*+)(?=[\s/>])"""
    r"""(?P<attributes>(?:[^<>=]++|=\s*+(?:"[^"]*+"|'[^']*+')|=){0,400}+)>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s=/"']++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_RAW_TEXT_ENDS = {
    name: re.compile(rf"</{name}\b|\Z", re.IGNORECASE) for name in ("script", "style", "textarea")
}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"}
_VOID |= {"param", "track", "wbr"}


class Opening(NamedTuple):
    offset: int
    name: str
    attributes: dict[str, str]


class Closing(NamedTuple):
    offset: int
    name: str


class Characters(NamedTuple):
    offset: int
    content: str


def split_markup(source: str) -> Iterator[Opening | Closing | Characters]:
    """Comments, scripts and style sheets are left out. An empty element is closed at once."""
    position = 0
    while tag := _MARKUP.search(source, position):
        if tag.start() > position:
            yield Characters(position, _unescaped(source[position : tag.start()]))
        position = tag.end()
        name = (tag["name"] or "").lower()
        if tag["slash"]:
            yield Closing(tag.start(), name)
        elif name:
            yield Opening(tag.start(), name, _attributes(tag["attributes"]))
            if name in _VOID or tag["attributes"].endswith(("/", '"/')):
                yield Closing(tag.start(), name)
            elif name in _RAW_TEXT_ENDS and (end := _RAW_TEXT_ENDS[name].search(source, position)):
                position = end.start()
    if position < len(source):
        yield Characters(position, _unescaped(source[position:]))


def _attributes(written: str) -> dict[str, str]:
    return {
        name.lower(): _unescaped(double or single or bare)
        for name, double, single, bare in _ATTRIBUTE.findall(written)
    }


def _unescaped(written: str) -> str:
    if "&" not in written:
        return written
    # A line break written as an entity is not a line of the source, and int() refuses huge numbers.
    written = re.sub(r"&#\d{8,}+;?", "\ufffd", written)
    return "\n".join(unescape(line).replace("\n", " ") for line in written.split("\n"))
