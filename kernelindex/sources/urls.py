"""Name a web address, and keep its secrets out of what is stored and shown.

Only listed query parameters are kept. Any other could be a token, and could as well choose the
page, so it counts towards the page's name through a hash.
"""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit, urlunsplit

from kernelindex.model.ids import digest
from kernelindex.model.origin import Work, is_web_link

# "gemm", "MI300X", "8x7B" or "2026", but not a random string.
_WORD = r"(?=[^\W_])\d{0,10}+(?:[^\W\d_]{1,14}+(?:\d{1,5}+[^\W\d_]{0,2}+)?)?"
_LABEL = rf"(?!.{{65}})(?:{_WORD}(?:[-_.,:/ ]{_WORD})*+)?"
_IDENTIFIERS = (
    "id|p|r|t|v|no|nr"
    "|(?:page|post|article|item|story|topic|thread|doc|news|cur|old|run|kernel|[fpt])[-_]?id"
)
_DESCRIPTIONS = """
    page paged pg offset start limit per_page sort order tab view section chapter part category cat
    tag topic post article item story doc title name slug file filename path q query search filter
    lang language hl locale version rev ref branch release year month date type format output mode
    plain raw download dl print amp action context feed source board benchmark bench suite test task
    kernel op operation workload model backend framework gpu device hardware arch dtype precision
    alt metric batch size shape m n k tp pp dp ep seq
"""

_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;?#]*", re.IGNORECASE)
# A fragment that names a place: "results", "S3.T1", "page=4" or a browser's link to some text.
_PLACE = re.compile(r"page=\d+|:~:text=[^=]*|(?!.*?(?=[A-Za-z0-9]{16})[A-Za-z]*+\d)[\w.:%/-]+")
# A page, then either a file in it or an item of a feed with its id.
_DOCUMENT = re.compile(
    r"(?P<page>.*?)(?:(?P<member>!/.*)|(?P<item>#(?:feed|item):)(?P<id>.*?)"
    r"(?P<repeat>:[0-9a-f]{12})?|(?P<feed>#feed))?",
    re.DOTALL,
)
_URL_WITH_QUERY = re.compile(
    r"(?P<base>(?:://|\w\.\w+/)[^\s?]{0,2000}+)\?(?P<query>\S+?)(?=['\"]?[:,.]?(?:\s|$))"
)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.DOTALL)


# Each pattern is of NAME=VALUE, with the name in lower case.
_SHOWN = _any_of(
    rf"(?:{'|'.join(_DESCRIPTIONS.split())})={_LABEL}",
    rf"(?:{_IDENTIFIERS})=(?!.*[A-Z]){_LABEL}",
    r"key=[a-z]{1,14}(?:[-_][a-z]{1,14}){0,3}",
)
# These sites' public ids look like tokens.
_SHOWN_AT = {
    "openreview.net": _any_of(r"(?:id|noteid)=[\w-]+"),
    "youtube.com": _any_of(r"v=[\w-]+"),
}
# The next two lists guard no secret. They keep a page's name the same from one link to the next.
_TRACKING = _any_of(r"(?:utm_\w+|fbclid|gclid|mc_[ce]id|ref_src|ncid|spm)=.*", r"source=rss-.*")
_CREDENTIAL = _any_of(
    r"[^=]*(?:token_*|signature|secret|password|credential|jwt|hmac|nonce)=.*",
    r"(?:[^=]*[-_])?(?:sig|sign|auth|authorization|pwd|passwd|expires)=.*",
    r"[^=]*(?:api|access|auth|rl|secret|private|subscription)[-_]?key(?:[-_]?id)?=.*",
    r"(?:x-(?:amz|goog|oss)-[^=]*|key-pair-id|googleaccessid|hdn[te][sa]|phpsessid|jsessionid)=.*",
    r"policy=.{32,}|exp\w*=\d{9,}|sk?[et]=\d{4}-\d\d-\d\d.*",
)
_HASH = re.compile(r"(?:^|&)~[0-9a-f]{16}$")


class Query(NamedTuple):
    shown: str
    name: str  # `shown`, and a hash of the unknown parameters
    is_whole: bool  # nothing but tracking is missing from `shown`
    is_signed: bool  # it held a credential that we know by name


def split_query(query: str, site: str = "") -> Query:
    pairs = parse_qsl(query, keep_blank_values=True, errors="surrogateescape")
    shown, unknown, is_signed = [], [], False
    for pair in pairs:
        parameter = f"{pair[0].lower()}={pair[1]}"
        if _TRACKING.fullmatch(parameter):
            continue
        if _SHOWN.fullmatch(parameter) or _SHOWN_AT.get(site, _SHOWN).fullmatch(parameter):
            shown.append(pair)
        elif _CREDENTIAL.fullmatch(parameter):
            is_signed = True
        else:
            unknown.append(pair)
    text = query if shown == pairs else urlencode(shown)
    name = f"{text}&~{digest(repr(sorted(unknown)), 8):016x}".lstrip("&") if unknown else text
    return Query(text, name, not (unknown or is_signed), is_signed)


def query_name(query: str, site: str) -> str:
    """The query as a document's name holds it. One that is already such a name stays as it is."""
    if _HASH.search(query) and split_query(_HASH.sub("", query), site).is_whole:
        return query
    return split_query(query, site).name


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


def hide_credentials(text: str) -> str:
    """The text with no user, password or unlisted parameter in any URL."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return _URL_WITH_QUERY.sub(_with_shown_query, text)


def _with_shown_query(url: re.Match[str]) -> str:
    shown = split_query(url["query"]).shown
    return f"{url['base']}?{shown}" if shown else url["base"]
