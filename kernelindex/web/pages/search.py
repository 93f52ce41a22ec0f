"""The search page, its JSON and its suggestions."""

from dataclasses import dataclass
from typing import Any

from kernelindex.model.claim import Claim
from kernelindex.model.errors import QueryError
from kernelindex.model.limits import MAX_QUERY_CHARACTERS
from kernelindex.search import Results, advice
from kernelindex.search.fields import FACETS
from kernelindex.search.terms import FieldIs, ValueIn, filter_text
from kernelindex.web.answers import Page, Redirect, Visit
from kernelindex.web.facets import facet_counts
from kernelindex.web.links import SearchState
from kernelindex.web.public import PublicIndex

_LEADING_FACETS = ("gpu", "operation", "dtype", "metric", "flag", "verdict", "baseline", "source")
_FACET_ORDER = tuple(dict.fromkeys((*_LEADING_FACETS, *FACETS)))
_MOST_FACET_VALUES = 40


@dataclass(frozen=True)
class FacetLink:
    """Following it adds the value to the query, or takes a chosen one out."""

    value: str
    count: int
    url: str
    chosen: bool


def search(index: PublicIndex, visit: Visit) -> Page | Redirect:
    state, is_json = SearchState.of(visit), visit.suffix == "json"
    if visit.text("range") and not is_json:
        return Redirect(state.narrowed(_range_term(visit)))
    try:
        results = index.search(state.q, sort=state.sort, as_of=state.as_of or None)
    except QueryError as error:
        if is_json:
            raise
        data = {"error": str(error), "status": 400, "q": state.q}
        return Page("error.html", data, {"completions": _completions(index, state.q)}, 400)
    data = {"total": results.total, "facets": facet_counts(results, *FACETS)}
    if (state.view or ("claims" if is_json else "sweeps")) == "sweeps":
        sweeps = results.sweeps(state.offset, state.limit)
        listed, claims = results.sweep_count, [sweep.claim for sweep in sweeps]
        data |= {"sweeps": sweeps, "sweep_count": listed, "speedups": results.speedups()}
    else:
        listed, claims = results.total, list(results.claims(state.offset, state.limit))
    data |= {
        "claims": claims,
        "next": state.next_url(listed, "/search.json" if is_json else "/search"),
    }
    if not results.total:
        data |= _ways_out(index, results, state)
    if is_json:
        return Page("search.html", data)
    return Page("search.html", data, {"listed": listed} | _controls(results, state, claims))


def suggest(index: PublicIndex, visit: Visit) -> Page:
    return Page("", {"suggestions": _completions(index, visit.parameters.get("q", [""])[-1])})


def _completions(index: PublicIndex, text: str) -> list[advice.Alternative]:
    # A query that asks for hidden claims would be completed with their values.
    if len(text) > MAX_QUERY_CHARACTERS or "hidden" in text.lower():
        return []
    return [one for one in advice.completions(index.searcher, text) if one.label != "hidden:"]


def _ways_out(index: PublicIndex, results: Results, state: SearchState) -> dict[str, Any]:
    return {
        "nearest_shapes": advice.nearest_shapes(results),
        "without": [wider for wider in advice.without_one_term(results) if wider.label],
        "alone": advice.each_term_alone(results),
        "completions": [
            one for one in _completions(index, state.q) if one.total and not state.as_of
        ],
    }


def _range_term(visit: Visit) -> str:
    """The term for the range form. Its `range` is "speedup:" or "M=", as the term begins."""
    key = visit.text("range")
    low, high = ("".join(visit.text(end).split()) for end in ("low", "high"))
    if low and high:
        return f"{key}{low}" if low == high else f"{key}{low}..{high}"
    if low or high:
        return key.removesuffix("=") + (f">={low}" if low else f"<={high}")
    return ""


def _controls(results: Results, state: SearchState, claims: list[Claim]) -> dict[str, Any]:
    query = results.query
    return {
        "q": state.q,
        "state": state,
        "speedups": results.speedups(),
        "by_figure": any(isinstance(term, ValueIn) for term in query.terms),
        "chips": [
            (term.text, state.url(q=str(query.without(term)).strip()))
            for term in query.terms
            if term.text
        ],
        "facet_links": {field: _facet_links(results, state, field) for field in _FACET_ORDER},
        "axes": sorted({axis for c in claims for axis in c.shape or () if axis.isidentifier()}),
    }


def _facet_links(results: Results, state: SearchState, field: str) -> list[FacetLink]:
    """Choosing a value replaces the field's wider terms. Findings add up instead."""
    own = [
        term
        for term in results.query.terms
        if isinstance(term, FieldIs) and term.field == field and not term.negated
    ]
    links = []
    for value, count in results.facet(field)[:_MOST_FACET_VALUES]:
        chosen = [term for term in own if _selects_only(term, value)]
        if chosen:
            query = str(results.query.without(*chosen))
        else:
            wider = [t for t in own if field != "flag" and not any(c.variant for c in t.choices)]
            query = f"{results.query.without(*wider)} {filter_text(field, value)}"
        links.append(FacetLink(value, count, state.url(q=query.strip()), bool(chosen)))
    return links


def _selects_only(term: FieldIs, value: str) -> bool:
    return {choice.value.casefold() for choice in term.choices} == {value.casefold()}
