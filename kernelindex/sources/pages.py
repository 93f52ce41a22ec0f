"""Name a web page, and read whom it credits."""

import html
import json
import re
from collections import defaultdict
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit, urlunsplit

from kernelindex.model.clock import timestamp
from kernelindex.model.origin import Work, is_web_link
from kernelindex.sources.names import author_named
from kernelindex.sources.queries import Query, query_name, split_query

_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;?#]*", re.IGNORECASE)
# A fragment that names a place: "results", "S3.T1", "page=4" or a browser's link to some text.
_PLACE = re.compile(r"page=\d+|:~:text=[^=]*|(?!.*?(?=[A-Za-z0-9]{16})[A-Za-z]*+\d)[\w.:%/-]+")
# A page, then either a file in it or an item of a feed with its id.
_DOCUMENT = re.compile(
    r"(?P<page>.*?)(?:(?P<member>!/.*)|(?P<item>#(?:feed|item):)(?P<id>.*?)"
    r"(?P<repeat>:[0-9a-f]{12})?|(?P<feed>#feed))?",
    re.DOTALL,
)
_METADATA_BYTES = 1 << 20


def site_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2].lower().removeprefix("www.")


def query_of(url: str) -> Query:
    return split_query(urlsplit(url).query, site_of(url))


def has_secret(url: str) -> bool:
    """Whether the address holds something that is not stored, and may not work without it."""
    return "@" in urlsplit(url).netloc or not query_of(url).is_whole


def clean_url(url: str) -> str:
    """The address with only the parameters that may be shown, and no user or fragment."""
    parts = urlsplit(url)
    host, path = parts.netloc.rpartition("@")[2], _SESSION_IN_PATH.sub("", parts.path)
    return urlunsplit((parts.scheme, host, path, query_of(url).shown, ""))


def clean_link(url: str) -> str:
    """`clean_url`, with the fragment if that names a place in the page."""
    fragment = url.partition("#")[2]
    return clean_url(url) + (f"#{fragment}" if _PLACE.fullmatch(fragment) else "")


def page_document(url: str) -> str:
    """One name for all the usual spellings of a page's address."""
    path = re.sub(r"/(?:index\.html?)?$", "", unquote(urlsplit(clean_url(url)).path))
    query = query_of(url).name
    return site_of(url) + path + (f"?{query}" if query else "")


def present_name(document: str) -> str:
    """The name that a stored page, archive member or feed item has now.

    Release 0.1 kept in a name every parameter that it did not know for a token.
    """
    parts = _DOCUMENT.fullmatch(document)
    assert parts
    page, member, item_id = parts["page"], parts["member"] or "", parts["id"] or ""
    if not page.startswith(("file:", "git:")):
        if query := page.partition("?")[2]:
            # The one file in a .gz is named after the address.
            shown = split_query(query, page.partition("/")[0]).shown
            member = member.replace(f"?{query}", f"?{shown}" if shown else "")
        page = _with_query_named(page, page.partition("/")[0])
    if is_web_link(item_id):
        address = re.sub(r"(?<=://)[^/]*@", "", item_id, count=1)
        address, mark, fragment = address.partition("#")
        item_id = _with_query_named(address, site_of(address)) + mark + _fragment_name(fragment)
    else:
        item_id = _fragment_name(item_id)
    item = parts["item"] or parts["feed"] or ""
    return page + member + item + item_id + (parts["repeat"] or "")


def present_work(work: Work) -> Work:
    """A stored credit, with no more of the page's address than may be shown."""
    if not (work.url and is_web_link(work.url)):
        return work
    url = clean_link(work.url)
    is_untitled = present_name(work.title) == page_document(work.url)
    return work.model_copy(
        update={"url": url, "title": page_document(url) if is_untitled else work.title}
    )


def _with_query_named(address: str, site: str) -> str:
    base, _, query = _SESSION_IN_PATH.sub("", address).partition("?")
    name = query_name(query, site)
    return f"{base}?{name}" if name else base


def _fragment_name(text: str) -> str:
    """A fragment may hold parameters, as "access_token=..." does."""
    return query_name(text, "") if re.fullmatch(r"\S*=\S*", text) else text


def plain_text(markup: str) -> str:
    """One storable line from a title or abstract that may hold tags and entities."""
    text = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", markup))
    return " ".join(text.encode(errors="replace").decode().split())


class PageFacts(NamedTuple):
    work: Work
    modified: str | None
    pdf: str | None  # where a paper's landing page keeps the paper


def page_facts(data: bytes, url: str, encoding: str | None = None) -> PageFacts:
    """From citation tags, then JSON-LD, then Open Graph and plain tags."""
    from bs4 import BeautifulSoup

    soup = BeautifulSoup(data[:_METADATA_BYTES], "lxml", from_encoding=encoding)
    tags: dict[str, list[str]] = defaultdict(list)
    for meta in soup.find_all("meta"):
        name = str(meta.get("name") or meta.get("property") or "").lower()
        tags[name].append(str(meta.get("content") or ""))
    tags["title"] = [title.get_text() for title in soup.find_all("title", limit=1)]
    for script in soup.find_all("script", type="application/ld+json"):
        for key, values in _linked_data(script.get_text()).items():
            tags[key] += values

    def every(*names: str) -> list[str]:
        found = ([" ".join(text.split()) for text in tags[name] if text.strip()] for name in names)
        return next(filter(None, found), [])

    def first(*names: str) -> str | None:
        return next(iter(every(*names)), None)

    authors = every("citation_author", "dc.creator", "author!", "author", "article:author")
    published = first(
        "citation_publication_date", "citation_date", "datePublished!", "article:published_time"
    )
    journal, conference = first("citation_journal_title"), first("citation_conference_title")
    work = Work(
        title=first("citation_title", "headline!", "og:title", "title") or page_document(url),
        authors=tuple(author_named(name) for name in dict.fromkeys(authors) if "://" not in name),
        type="paper-conference" if conference else "article-journal" if journal else "webpage",
        issued=_day(published or ""),
        url=url,
        doi=first("citation_doi"),
        container=conference or journal or first("og:site_name"),
    )
    modified = _moment(first("dateModified!", "article:modified_time") or published or "")
    return PageFacts(work, modified, _link(url, first("citation_pdf_url")))


def _linked_data(text: str) -> dict[str, list[str]]:
    """An article's JSON-LD fields. A "!" keeps their names apart from those of meta tags."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    nodes = content.get("@graph", content) if isinstance(content, dict) else content
    for node in _as_list(nodes):
        if isinstance(node, dict) and "headline" in node:
            keys = ("headline", "author", "datePublished", "dateModified")
            return {f"{key}!": _texts(node.get(key)) for key in keys}
    return {}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(value: Any) -> list[str]:
    named = (item.get("name") if isinstance(item, dict) else item for item in _as_list(value))
    return [plain_text(text) for text in named if isinstance(text, str)]


def _day(text: str) -> str | None:
    match = re.match(r"(\d{4})(?!\d)(?:[-/](\d\d?)(?:[-/](\d\d?))?)?", text)
    return "-".join(part.zfill(2) for part in match.groups() if part) if match else None


def _moment(text: str) -> str | None:
    try:
        return timestamp(datetime.fromisoformat(text.replace("/", "-")))
    except (ValueError, OverflowError):
        return None


def _link(base: str, address: str | None) -> str | None:
    try:
        link = urljoin(base, address) if address else None
    except ValueError:
        return None
    return link if is_web_link(link) else None
