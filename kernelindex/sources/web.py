"""A page or file on the web."""

import posixpath
import re
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from kernelindex.model.errors import FetchError
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.sources.credit import page_facts
from kernelindex.sources.feeds import is_feed
from kernelindex.sources.urls import clean_url, has_secret, page_document, site_of

if TYPE_CHECKING:
    from kernelindex.sources.http import Fetcher, Response

PAGE_TYPES = "text/html,application/xhtml+xml,*/*;q=0.8"

_AS_BROWSERS_READ = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949"}
_DEFAULT_CHARSETS = ("utf-8", "utf8", "us-ascii", "iso-8859-1", "latin1", "windows-1252")
_FILE_NAME = re.compile(
    r".*\.(?:csv|tsv|jsonl?|ndjson|parquet|xlsx|pdf|tex|rst|md|txt|log|gz|tgz|tar|zip|rss|atom)",
    re.IGNORECASE,
)
_PAGE_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<!--.*?-->\s*+)*+<(?:!doctype\s+html|html)", re.I | re.S
)
_NOTICE_TITLE = re.compile(
    r"(?:(?:error )?[45]\d\d\W*)?(?:(?:error )?[45]\d\d|(?:page |file )?not found|access denied"
    r"|forbidden|unauthorized|bad gateway|gateway time-?out|(?:internal server )?error"
    r"|service (?:temporarily )?unavailable|(?:under )?maintenance|too many requests|just a moment"
    r"|attention required|(?:sign|log) ?in(?: to .*)?|making sure you.re not a bot)[.!…]*"
    r"(?: [-–—|·] .*)?",
    re.IGNORECASE,
)


def starts_as_page(data: bytes) -> bool:
    return bool(_PAGE_START.match(data, endpos=4_096))


def is_page(response: "Response") -> bool:
    if starts_as_page(response.data):
        return True
    is_markup = response.data[:100].lstrip().startswith(b"<") and not is_feed(response.data)
    return is_markup and response.media_type in ("text/html", "application/xhtml+xml")


def web_snapshot(fetcher: "Fetcher", asked: str, response: "Response") -> Snapshot:
    """What `asked` led to. A notice sent with status 200 is an error, not a new version."""
    # A signed download link is different every time; the address that led to it is not.
    address = asked if has_secret(response.url) else response.url
    url = clean_url(address)
    name = posixpath.basename(unquote(urlsplit(url).path))
    is_public = not (has_secret(asked) or fetcher.is_private(response.url))
    origin = Origin(
        document=page_document(address),
        source=site_of(url),
        kind="web",
        url=url,
        partial_url=has_secret(address),
    )
    hints = Hints(encoding=_declared_encoding(response))
    if not is_page(response):
        # Figures from a paper or a feed may be quoted; a data file's licence is unknown.
        shareable = is_public and (response.data.startswith(b"%PDF") or is_feed(response.data))
        facts = {"path": name if _FILE_NAME.fullmatch(name) else None, "shareable": shareable}
        return Snapshot(origin.model_copy(update=facts), response.data, hints)
    if re.search(r"\.(?:csv|tsv|jsonl?|parquet|xlsx|pdf|gz|zip)$", urlsplit(asked).path, re.I):
        raise FetchError(
            f"{clean_url(asked)}: the server sent a web page instead of the file. "
            "Give the link that downloads it."
        )
    page = page_facts(response.data, url, hints.encoding)
    if _NOTICE_TITLE.fullmatch(page.work.title):
        raise FetchError(
            f"{clean_url(asked)}: the server sent a notice titled '{page.work.title}' instead of "
            "the page. Try again later, or save the page from a browser and ingest that."
        )
    credit = {"work": page.work, "published_at": page.modified, "shareable": is_public}
    return Snapshot(origin.model_copy(update=credit), response.data, hints)


def _declared_encoding(response: "Response") -> str | None:
    """The charset that the header or the page names, unless it is a default or the body UTF-8."""
    from bs4.dammit import EncodingDetector, UnicodeDammit

    found = re.search(r'^text/.*charset="?([\w-]+)', response.headers.get("content-type", ""), re.I)
    page = response.data if is_page(response) else b""
    own = EncodingDetector.find_declared_encoding(page, is_html=True)
    labels = (found[1].lower() if found else None, own)
    label = next((name for name in labels if name and name not in _DEFAULT_CHARSETS), None)
    if label is None:
        return None
    declared = _AS_BROWSERS_READ.get(label, label)
    detected = UnicodeDammit(response.data, ["utf-8", declared]).original_encoding
    return declared if detected == declared else None
