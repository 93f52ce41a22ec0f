"""Parse RSS and Atom, for feeds and for arXiv's API. Entries are feedparser's dictionaries."""

import html
import io
import re
from typing import Any

from kernelindex.model.errors import InputError
from kernelindex.model.origin import is_web_link

_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE (?!html)[^>\[]*+(?:\[.*?\])?\s*>)*+"
    rb"<(?:rss|(?:\w+:)?feed|rdf:RDF)[\s>]",
    re.DOTALL,
)
_END = re.compile(rb"</(?:rss|(?:\w+:)?feed|rdf:RDF)\s*>")
_EDGE_BYTES = 16_384


def is_feed(data: bytes) -> bool:
    return bool(_START.match(data, endpos=_EDGE_BYTES))


def parse_feed(data: bytes, name: str, base_url: str = "", encoding: str | None = None) -> Any:
    """feedparser's result. `encoding` outranks the one that the feed declares."""
    import feedparser

    media_type = f"application/xml; charset={encoding}" if encoding else "application/xml"
    try:
        return feedparser.parse(
            io.BytesIO(data),  # it would take bare bytes for a file name
            response_headers={"content-location": base_url, "content-type": media_type},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{name}: the feed is damaged. Download it again.") from error


def parse_whole_feed(data: bytes, name: str, base_url: str, encoding: str | None) -> Any:
    """feedparser forgives a missing end, and half an item would pass for its new version."""
    if not _END.search(data[-_EDGE_BYTES:]):
        raise InputError(f"{name}: the feed is cut short. Download it again.")
    return parse_feed(data, name, base_url, encoding)


def link_of(entry: Any) -> str | None:
    return entry.get("link") if is_web_link(entry.get("link")) else None


def body_of(entry: Any) -> str:
    """An entry's text as HTML: the full text where there is one, since a summary repeats it."""
    parts = [*entry.get("content", []), entry.get("summary_detail") or {}]
    part = next((part for part in parts if (part.get("value") or "").strip()), None)
    if part is None:
        return ""
    if part.get("type") != "text/plain":
        return str(part["value"])
    paragraphs = re.sub(r"\n\s*\n", r"</p>\g<0><p>", html.escape(part["value"]))
    return f"<p>{paragraphs}</p>"
