"""Places on a leaderboard: "2nd of 27", "rank 5/163", "第一名"."""

import re
from datetime import date

from kernelindex.readers.lexicon.quantities import Quantity
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import Candidate, Meaning

_CONTEST = Words("""
    rank, ranks, ranked, ranking, leaderboard*, board, boards, place, placed, competition,
    challenge, 排名, 榜
""")
_ABOUT_SPEED = Words("""
    GPU*, CUDA, kernel*, GEMM, matmul, MLPerf, DAWNBench, TOP500, speed*, fast*, latency,
    throughput, leaderboard*, 性能, 速度, 算子
""")
_ABOUT_QUALITY = Words("accuracy, arena, Elo, trending, MTEB, Open LLM, quality, Hacker News")
_PLACE = r"(?P<place>[0-9]{1,4})"
_FIELD = r"(?P<field>[0-9]{1,6})(?![0-9.,]*[0-9%])"
_FORMS = (
    re.compile(rf"(?<![\w.]){_PLACE}(?:st|nd|rd|th)(?: place)? (?:out )?of {_FIELD}"),
    re.compile(
        rf"(?i)\b(?:rank(?:ed|s|ing)?|placed?) (?:#|No\. ?)?{_PLACE}(?: ?/ ?| (?:out )?of ){_FIELD}"
    ),
    re.compile(
        rf"(?i)\b(?:rank(?:ed|s|ing)?|placed|finished) (?:#|No\. ?|(?=[0-9]+[snrt][tdh])){_PLACE}"
    ),
    re.compile(rf"(?<![\w.]){_PLACE}(?:st|nd|rd|th)[ -](?:place|on the \S+ ?(?:leader)?board)"),
    re.compile(rf"#{_PLACE} (?:on|in) (?:\S+ ){{0,4}}?leaderboard"),
    re.compile(rf"排名第 ?{_PLACE}"),
    re.compile(rf"第 ?{_PLACE} ?名"),
)
# Once a sentence has given a rank, an earlier one may stand alone: "(1st in May)".
_LONE_ORDINAL = re.compile(rf"(?:(?<=\()|(?<=\bwas )){_PLACE}(?:st|nd|rd|th)\b")
_MONTHS = {
    name: number
    for number, name in enumerate(
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"], 1
    )
}
_DATES = (
    re.compile(r"(?P<year>[0-9]{4})[-/年] ?(?P<month>[0-9]{1,2})[-/月] ?(?P<day>[0-9]{1,2})"),
    re.compile(
        r"(?P<month>[A-Za-z]{3,9})\.? (?P<day>[0-9]{1,2})(?:[snrt][tdh])?,? (?P<year>[0-9]{4})"
    ),
    re.compile(
        r"(?P<day>[0-9]{1,2})(?:[snrt][tdh])? (?P<month>[A-Za-z]{3,9}),? (?P<year>[0-9]{4})"
    ),
)
_AS_OF = Words("as of, as at, 截至")


def rank_candidates(sentence: str, passage: str) -> list[Candidate]:
    """Ranks in a sentence, if its `passage` is about a contest of speed."""
    if not _CONTEST.occur_in(sentence) or _ABOUT_QUALITY.occur_in(sentence):
        return []
    matches: dict[int, re.Match[str]] = {}
    for form in reversed(_FORMS):
        matches |= {match.start("place"): match for match in form.finditer(sentence)}
    if not matches or not _ABOUT_SPEED.occur_in(f"{sentence} {passage}"):
        return []
    as_of = _as_of(sentence)
    found = [_candidate(sentence, match, as_of) for match in matches.values()]
    lone = (match for match in _LONE_ORDINAL.finditer(sentence) if match.start() not in matches)
    return found + [_candidate(sentence, match, None) for match in lone]


def _candidate(sentence: str, match: re.Match[str], as_of: str | None) -> Candidate:
    field = match.groupdict().get("field")
    context = {"as_of": as_of, "out_of": int(field) if field else None}
    quantity = Quantity(match.start("place"), match.end(), float(match["place"]), unit="rank")
    stated = {name: value for name, value in context.items() if value}
    return Candidate(sentence, quantity, meaning=Meaning("rank", context=stated))


def _as_of(sentence: str) -> str | None:
    marker = _AS_OF.first(sentence)
    rest = sentence[marker.end() :].lstrip() if marker else ""
    for form in _DATES:
        if match := form.match(rest):
            month = match["month"]
            number = int(month) if month.isdigit() else _MONTHS.get(month[:3].lower(), 0)
            try:
                return date(int(match["year"]), number, int(match["day"])).isoformat()
            except ValueError:
                return None
    return None
