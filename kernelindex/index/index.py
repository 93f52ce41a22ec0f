"""The Python API. The site, the command line and the MCP server all answer through it."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from kernelindex.index.indexing import open_store
from kernelindex.model.claim import Claim
from kernelindex.model.notes import Note, ignore
from kernelindex.model.origin import Work
from kernelindex.search import Results, Searcher
from kernelindex.search.compare import Comparison, compare
from kernelindex.search.workload import Ranking, rank_workload
from kernelindex.store import Store
from kernelindex.store.history import Event
from kernelindex.store.reruns import StoredRerun

if TYPE_CHECKING:
    from kernelindex.audit import Finding, PeakShare
    from kernelindex.index.reruns import (
        BatchResult,
        Consent,
        OnProgress,
        OnResult,
        RerunArguments,
        RerunPlan,
        WorkerArguments,
    )
    from kernelindex.rerun.doctor import Diagnosis
    from kernelindex.rerun.result import Rerun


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
        self._note = note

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
        from kernelindex.rerun.adapters.registry import missing_for_rerun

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

    def rerun(
        self,
        claim_ids: Iterable[str] = (),
        *,
        consent: "Consent" = False,
        on_result: "OnResult" = lambda rerun: None,
        **arguments: "Unpack[RerunArguments]",
    ) -> list["Rerun"]:
        """Run each claim's code here, store the results and return them.

        Nothing runs unless `consent` is True, or is a function that returns True for the plan's
        text. With no id, give `recipe` or `entry`. `on_result` gets each result as it arrives.
        """
        from kernelindex.index.reruns import rerun

        claims = map(self.store.claim, _listed(claim_ids))
        return rerun(self.store, claims, arguments, consent, on_result, self._note)

    def plan_rerun(
        self, claim_ids: Iterable[str] = (), **arguments: "Unpack[RerunArguments]"
    ) -> list["RerunPlan | Rerun"]:
        """What `rerun` would run. A claim that lacks something gives a `failed` rerun instead."""
        from kernelindex.index.reruns import plan

        return plan(self.store, map(self.store.claim, _listed(claim_ids)), arguments)

    def bundle(
        self,
        folder: Path | str,
        claim_ids: Iterable[str] = (),
        *,
        dry_run: bool = False,
        **arguments: "Unpack[RerunArguments]",
    ) -> list["RerunPlan | Rerun"]:
        """Write a folder that reruns a claim where there is only torch, and say what it holds.

        No code is run. Several claims get a subfolder each. `dry_run` writes nothing.
        """
        from kernelindex.index.reruns import bundle

        claims = map(self.store.claim, _listed(claim_ids))
        return bundle(self.store, claims, arguments, Path(folder), dry_run, self._note)

    def import_result(self, path: Path | str, *, name: str | None = None) -> tuple["Rerun", bool]:
        """Judge and store a bundle's result. Returns the rerun, and whether it is new.

        `name` says whose it is, for a bundle that another index wrote.
        """
        from kernelindex.rerun.bundle import import_result

        return import_result(self.store, Path(path), name)

    def rerun_query(
        self,
        query: str,
        *,
        consent: "Consent" = False,
        dry_run: bool = False,
        limit: int | None = None,
        entry: Path | str | None = None,
        ray: str | None = None,
        again: bool = False,
        on_result: "OnResult" = lambda rerun: None,
        on_progress: "OnProgress" = lambda label, done, total: None,
        **arguments: "Unpack[WorkerArguments]",
    ) -> "BatchResult":
        """Rerun what a search finds, on every GPU here or on the Ray cluster at `ray`.

        One `consent`, as for `rerun`, covers the batch. The same query resumes it, unless `again`.
        Jobs start by `multiprocessing`, so a script needs `if __name__ == "__main__":`.
        """
        from kernelindex.index.reruns import QueryRerun, worker_options

        request = (query, limit, Path(entry) if entry else None, ray, again)
        options = worker_options(**arguments)
        job = QueryRerun(self.store, *request, options, on_result, on_progress, self._note)
        return job.run(consent, dry_run)

    def draft_recipe(self, claim_id: str, output: Path | str | None = None) -> str:
        """A recipe to fill in. `output` is a new .py (pair) or .toml (command) file for it."""
        from kernelindex.rerun.adapters.drafts import draft_recipe, write_draft

        claim = self.store.claim(claim_id)
        return draft_recipe(claim) if output is None else write_draft(claim, Path(output))

    @staticmethod
    def doctor(**arguments: "Unpack[WorkerArguments]") -> "Diagnosis":
        """What this machine can rerun. It needs no index, and runs no source's code."""
        from kernelindex.index.reruns import worker_options
        from kernelindex.rerun.doctor import diagnose

        arguments.setdefault("timeout", 300)
        return diagnose(worker_options(**arguments))


def _listed(claim_ids: Iterable[str]) -> Iterable[str]:
    """A lone id is a string, which would iterate as characters."""
    return [claim_ids] if isinstance(claim_ids, str) else claim_ids
