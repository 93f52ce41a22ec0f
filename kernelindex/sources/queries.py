"""Which parameters of a web address may be stored and shown.

Only listed ones may. Any other could be a token, and could as well choose the page, so it counts
towards the page's name through a hash.
"""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from kernelindex.model.ids import digest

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
