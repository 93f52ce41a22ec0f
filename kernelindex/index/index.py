"""The Python API. The site, the command line and the MCP server all answer through it."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from kernelindex.index.indexing import open_store
from kernelindex.model.claim import Claim
from kernelindex.model.notes import Note, ignore
from kernelindex.model.origin import Work
from kernelindex.search import Results, Searcher
from kernelindex.search.compare import Comparison, Ranking, compare, rank_workload
from kernelindex.store import Store
from kernelindex.store.history import Event
from kernelindex.store.reruns import StoredRerun

if TYPE_CHECKING:
    from kernelindex.audit import Finding, PeakShare


class Index:
    """One index file. Safe to share between threads; use it in a `with` block or close it.

    With no path it opens the user's own index. A new one starts with the starter claims, unless
    it is opened `read_only`, which never creates or changes a file. `note` receives progress and
    warnings.
    """

    def __init__(
        self, path: Path | str | None = None, *, read_only: bool = False, note: Note = ignore
    ) -> None:
        self.store: Store = open_store(path, note, read_only=read_only)
        self.searcher = Searcher(self.store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def search(
        self, query: str = "", *, sort: str = "relevance", as_of: str | date | None = None
    ) -> Results:
        """Iterate over the result for every claim, or ask it for pages, sweeps and facets."""
        return self.searcher.search(query, sort=sort, as_of=as_of)

    def show(self, claim_id: str, *, as_of: str | date | None = None) -> Claim:
        """Takes an id, or one that the claim used to have."""
        return next(self.searcher.claims_at([self.store.row_of(claim_id)], as_of))

    def findings(self, claim_id: str) -> list["Finding"]:
        """Each of the claim's flags, explained with its numbers."""
        from kernelindex.audit import findings

        return findings(self.searcher, self.show(claim_id))

    def peak_share(self, claim_id: str) -> "PeakShare | None":
        """How near the figure, or the timing that a speedup rests on, is to the GPU's peak."""
        from kernelindex.audit import peak_share

        claim = self.show(claim_id)
        return peak_share(self.show(claim.linked("subject_timing") or claim.id))

    def why_not_rerunnable(self, claim_id: str) -> list[str]:
        """What is missing for `kernelindex rerun`; empty if nothing is."""
        from kernelindex.rerun.adapters.eligibility import missing_for_rerun

        claim = self.show(claim_id)
        return [] if claim.rerunnable else missing_for_rerun(claim)

    def history(self, claim_id: str) -> list[Event]:
        """When the figure appeared, changed and vanished, oldest first."""
        return self.store.history(claim_id)

    def reruns(self, claim_id: str) -> list[StoredRerun]:
        """Newest first, imported ones included."""
        return self.store.reruns(self.show(claim_id).id)

    def compare(self, claim_ids: Iterable[str]) -> Comparison:
        claims = list({claim.id: claim for claim in map(self.show, _listed(claim_ids))}.values())
        baselines = [claim.linked("baseline_timing") for claim in claims]
        return compare(claims, [self.show(other) if other else None for other in baselines])

    def workload(self, claim_id: str, *, limit: int = 50) -> Ranking:
        """Who is fastest at this claim's work, shape and dtype on its GPU."""
        return rank_workload(self.searcher, claim_id, limit)

    def cite(
        self,
        claim_ids: Iterable[str] = (),
        *,
        query: str | None = None,
        format: str = "bibtex",
        as_of: str | date | None = None,
    ) -> str:
        """Citations for these claims, and for every claim that the query finds."""
        return "".join(self.citations(claim_ids, query=query, format=format, as_of=as_of))

    def citations(
        self,
        claim_ids: Iterable[str] = (),
        *,
        query: str | None = None,
        format: str = "bibtex",
        as_of: str | date | None = None,
    ) -> Iterator[str]:
        """The same text as `cite`, in pieces. Bad ids, queries and formats raise at once."""
        from kernelindex.cite import render

        named = {self._whole_id(one): self.show(one, as_of=as_of) for one in _listed(claim_ids)}
        found = () if query is None else self.search(query, sort="source", as_of=as_of)
        # A former id keeps its citation key, which someone's paper already uses.
        as_named = (claim.model_copy(update={"id": key}) for key, claim in named.items())
        cited = {claim.id for claim in named.values()}
        claims = chain(as_named, (claim for claim in found if claim.id not in cited))
        return render(format, self._credited(claims))

    def _whole_id(self, typed: str) -> str:
        return next(
            key for key in self.store.ids_of(typed) if key.startswith(typed.strip().lower())
        )

    def _credited(self, claims: Iterable[Claim]) -> Iterator[tuple[Claim, Work | None]]:
        @cache
        def work(document: str, sha256: str) -> Work | None:
            versions = self.store.versions(document)
            return next(v.origin.work for v in reversed(versions) if v.sha256 == sha256)

        for claim in claims:
            yield claim, work(claim.provenance.document, claim.provenance.sha256)


def _listed(claim_ids: Iterable[str]) -> Iterable[str]:
    """A lone id is a string, which would iterate as characters."""
    return [claim_ids] if isinstance(claim_ids, str) else claim_ids
