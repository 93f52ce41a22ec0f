"""An RSS or Atom feed. Each item is its own document, so one that scrolls off keeps its claims."""

import hashlib
import html
import re
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from kernelindex.model.errors import InputError
from kernelindex.model.origin import Origin, Work, is_web_link
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.sources.names import author_named
from kernelindex.sources.pages import clean_link, page_document, plain_text, present_name, site_of
from kernelindex.sources.syndication import parse_feed
from kernelindex.sources.targets.items import Found, Lookup

_END = re.compile(rb"</(?:rss|(?:\w+:)?feed|rdf:RDF)\s*>")
_SHORT_SUMMARY = 600


def feed_items(snapshot: Snapshot, lookup: Lookup) -> Iterator[Found]:
    feed = snapshot.origin
    # The parser forgives a missing end, and would take half an item for its new version.
    if not _END.search(snapshot.data[-4_096:]):
        raise InputError(f"{snapshot.name}: the feed is cut short. Download it again.")
    parsed = parse_feed(snapshot.data, snapshot.name, feed.url or "")
    taken: set[str] = set()
    for entry in parsed.entries:
        item = _item(entry, feed, parsed.feed, taken)
        title = item.origin.work.title if item.origin.work else item.name
        if lookup.follow and (link := _link(entry) or feed.url):
            yield Found(title, partial(_linked_page, link, feed, lookup))
        else:
            yield Found.of(item, title, named=False)
    if parsed.entries and not lookup.follow and all(map(_is_summary, parsed.entries)):
        lookup.note(f"{snapshot.name}: its items are short. Add --follow to read their pages.")


def _link(entry: Any) -> str | None:
    return entry.get("link") if is_web_link(entry.get("link")) else None


def _item(entry: Any, feed: Origin, channel: Any, taken: set[str]) -> Snapshot:
    link = _link(entry)
    title = plain_text(entry.get("title") or "")
    body = _body(entry)
    # A feed may hold less than the page does, so the two are separate documents.
    document = f"{page_document(link)}#feed" if link else f"{feed.document}#item"
    if entry.get("id", link) != link or not link:
        document += f":{entry.get('id') or title}"
    elif "#" in link:
        document += f":{link.partition('#')[2]}"
    document = present_name(document)  # an item's id is often its address
    if document in taken:
        document += f":{hashlib.sha256((title or body).encode()).hexdigest()[:12]}"
    taken.add(document)
    published, updated = _moment(entry, "published_parsed"), _moment(entry, "updated_parsed")
    authors = entry.get("authors") or channel.get("authors") or []
    url = link and clean_link(link)
    origin = Origin(
        document=document,
        source=site_of(link) if link else feed.source,
        kind="feed",
        url=url or feed.url,
        partial_url=feed.partial_url,
        published_at=updated or published,
        shareable=feed.kind == "web" and feed.shareable,
        work=Work(
            title=title or "Untitled item",
            authors=tuple(author_named(one["name"]) for one in authors if one.get("name")),
            issued=(published or updated or "")[:10] or None,
            url=url,
            container=plain_text(channel.get("title") or "") or None,
        ),
    )
    page = f'<!doctype html><meta charset="utf-8"><h1>{html.escape(title)}</h1>\n{body}\n'
    hints = Hints(reader="html", context={"feed": feed.url or feed.document.removeprefix("file:")})
    return Snapshot(origin, page.encode(errors="replace"), hints)


def _body(entry: Any) -> str:
    """The full text where there is one, since a summary repeats its figures."""
    parts = [*entry.get("content", []), entry.get("summary_detail") or {}]
    part = next((part for part in parts if (part.get("value") or "").strip()), None)
    if part is None:
        return ""
    if part.get("type") != "text/plain":
        return str(part["value"])
    return "\n".join(f"<p>{html.escape(text)}</p>" for text in re.split(r"\n\s*\n", part["value"]))


def _is_summary(entry: Any) -> bool:
    return not entry.get("content") and len(entry.get("summary") or "") < _SHORT_SUMMARY


def _moment(entry: Any, key: str) -> str | None:
    parts = dict.get(entry, key)  # feedparser's own get() substitutes one date for another
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", parts) if parts else None


def _linked_page(url: str, feed: Origin, lookup: Lookup) -> Snapshot:
    from kernelindex.sources.targets.web import PAGE_TYPES, web_snapshot

    # A saved feed has no host of its own, so its links count as a public page's.
    reply = lookup.fetcher.get(url, accept=PAGE_TYPES, linked_from=feed.url or "file:feed")
    return web_snapshot(lookup.fetcher, url, reply)
