"""`rerun --query`: work through a search, and report as results come in."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from kernelindex.cli.output import warn
from kernelindex.cli.progress import ProgressBar
from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.model.wording import counted
from kernelindex.rerun.fleet.batch import Batch, Plan
from kernelindex.rerun.fleet.dispatch import Unplaced, dispatch
from kernelindex.rerun.fleet.local import LocalPool, local_devices
from kernelindex.rerun.fleet.pool import Pool
from kernelindex.rerun.fleet.wording import batch_plan_text, summary_text
from kernelindex.rerun.harness.options import Options
from kernelindex.rerun.harness.sandbox import refusal
from kernelindex.rerun.jobs import not_run, store_rerun
from kernelindex.rerun.result import Rerun
from kernelindex.search import Searcher
from kernelindex.store import Store


@dataclass(frozen=True)
class Request:
    query: str
    limit: int | None
    entry: Path | None
    ray_address: str | None
    again: bool
    dry_run: bool


def rerun_query(
    store: Store,
    request: Request,
    options: Options,
    agree: Callable[[str], bool],
    report: Callable[[Rerun], object],
) -> list[Rerun]:
    """Gives every result of the batch. `agree` is shown the plan, and says whether to run it."""
    batch = Batch(store, request.query, options, again=request.again)
    plan = batch.plan(_claims(store, request), request.entry)
    if plan.earlier:
        warn(f"This batch has done {counted(len(plan.earlier), 'claim')}. --again starts it anew.")
    for rerun in plan.not_run:
        report(rerun)
    results = list(plan.earlier)
    if plan.cases:
        # A cluster's nodes answer for their own sandboxes.
        runs_here = not (request.dry_run or request.ray_address)
        if runs_here and (refused := refusal(plan.cases, options)):
            raise InputError(refused)
        with _pool(request, options) as pool:
            if not agree(batch_plan_text(plan.cases, pool, options)):
                return plan.not_run
            try:
                results += _run(store, batch, plan, pool, report)
            except KeyboardInterrupt:
                without = ", without --again," if request.again else ""
                warn(f"\nFinished jobs are stored. The same command{without} resumes the batch.")
                raise
    warn(summary_text(results, len(plan.earlier), len(plan.not_run)))
    return [*results, *plan.not_run]


def _claims(store: Store, request: Request) -> Iterator[Claim]:
    searcher = Searcher(store)
    found = searcher.search(request.query, sort="source")
    # A local entry can supply what the facet says is missing.
    chosen = (
        found
        if request.entry
        else searcher.search(f"rerunnable:yes {request.query}", sort="source")
    )
    if not chosen.total:
        raise InputError(
            f"The query finds {counted(found.total, 'claim')}, and none that can be rerun. "
            + ("`kernelindex show ID` says what one lacks." if found.total else "Widen it.")
        )
    if left_out := found.total - chosen.total:
        warn(f"Leaving out {counted(left_out, 'claim')} that cannot be rerun without more files.")
    total = min(chosen.total, request.limit or chosen.total)
    with ProgressBar() as bar:
        for done, claim in enumerate(islice(chosen, total)):
            bar.show("Preparing", done, total)
            yield claim


def _pool(request: Request, options: Options) -> AbstractContextManager[Pool]:
    warn("Looking for devices.")
    if request.ray_address is None:
        return LocalPool(options, local_devices(options))
    from kernelindex.rerun.fleet.cluster import RayPool

    return RayPool(request.ray_address, options, warn)


def _run(
    store: Store, batch: Batch, plan: Plan, pool: Pool, report: Callable[[Rerun], object]
) -> Iterator[Rerun]:
    """Yields what was stored. Jobs that no device took are added to `plan.not_run`."""
    batch.begin()
    for done, (case, outcome) in enumerate(dispatch(plan.cases, pool, warn), start=1):
        warn(f"[{done:,} of {len(plan.cases):,}]")
        if isinstance(outcome, Unplaced):
            plan.not_run.append(not_run(store.claim(case.claimed.claim_id or ""), outcome.reason))
            report(plan.not_run[-1])
            continue
        rerun = batch.named(outcome)
        try:
            store_rerun(store, rerun)
        finally:  # an index that cannot be written must not cost the result
            report(rerun)
        yield rerun.model_copy(update={"samples": []})
