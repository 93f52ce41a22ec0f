"""Everything that the index knows about one claim."""

from kernelindex.cite import FORMATS
from kernelindex.model.claim import Claim
from kernelindex.rerun.adapters.registry import why_reference_only
from kernelindex.search.workload import why_unranked
from kernelindex.store.history import Event
from kernelindex.web.answers import Page, Visit
from kernelindex.web.excerpt import excerpt_of
from kernelindex.web.public import PublicIndex
from kernelindex.web.reruns import agreement_of, shown


def _successor(index: PublicIndex, claim: Claim, history: list[Event]) -> Claim | None:
    """The current claim that has taken this one's place."""
    later = [claim.linked("corrected_by"), *(event.claim_id for event in reversed(history))]
    claims = (index.visible(other) for other in later if other != claim.id)
    return next((other for other in claims if other and other.status == "current"), None)


def claim_page(index: PublicIndex, visit: Visit) -> Page:
    as_of = visit.text("as_of") or None
    claim = index.show(visit.name, as_of=as_of)
    reruns, series = index.reruns(claim.id), index.store.series_of(claim.id)
    linked = {link.relation: other for link in claim.links if (other := index.visible(link.id))}
    history = index.history(claim.id)
    data = {
        **dict(claim),
        "series": series,
        "former_ids": index.store.ids_of(claim.id)[1:],
        "excerpt": excerpt_of(index, claim),
        "linked": linked,
        "speedups": index.store.speedups_of(claim.id),
        "findings": index.findings(claim.id),
        "peak_share": index.peak_share(claim.id),
        "history": history,
        "reruns": reruns,
        "agreement": agreement_of(reruns),
        "why_not_rerunnable": index.why_not_rerunnable(claim.id),
        "citations": {name: index.cite([claim.id], format=name, as_of=as_of) for name in FORMATS},
    }
    extras = {
        "claim": claim,
        "as_of": as_of,
        "shown_reruns": [shown(rerun) for rerun in reruns],
        "successor": _successor(index, claim, history),
        "reference_only": why_reference_only(claim),
        "series_size": index.search(f"series:{series}").total,
        "is_ranked": why_unranked(claim) is None,
        "work": index.store.version_of(claim.id).origin.work,
    }
    return Page("claim.html", data, extras)
