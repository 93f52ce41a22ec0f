"""What to run for a claim, and how its result is kept."""

from dataclasses import dataclass
from pathlib import Path

from kernelindex.model.claim import Claim
from kernelindex.model.errors import FetchError, InputError
from kernelindex.model.wording import statement
from kernelindex.rerun.adapters.cases import case_for, case_from_files
from kernelindex.rerun.case import DEFAULT_TOLERANCE, Case, Claimed
from kernelindex.rerun.claimed import claimed_from, parse_claimed
from kernelindex.rerun.recipes import Recipe, read_recipe, stored_recipe
from kernelindex.rerun.result import Rerun
from kernelindex.sources.items import Resolver
from kernelindex.store import Store


@dataclass(frozen=True)
class Job:
    case: Case
    recipe: Recipe | None = None  # to be stored with the claim, once the user has chosen to run it

    def keep_recipe(self, store: Store) -> None:
        if self.recipe and self.case.claimed.claim_id:
            self.recipe.store_with(store, self.case.claimed.claim_id)


def local_job(recipe: Path, claimed: str | None) -> Job:
    """A claim about this machine."""
    figure = Claimed("speedup", None) if claimed is None else parse_claimed(claimed)
    return Job(read_recipe(recipe).case(figure))


def entry_job(entry: Path, solution: Path | None, claimed: str | None) -> Job:
    """A benchmark suite's problem, as a claim about this machine."""
    return Job(case_from_files(entry, solution, parse_claimed(claimed) if claimed else None))


def job_for(
    store: Store,
    claim: Claim,
    recipe: Path | None = None,
    *,
    entry: Path | None = None,
    solution: Path | None = None,
    lookup: Resolver | None = None,
) -> Job | Rerun:
    """By the recipe given, a stored one, or an adapter. A `failed` rerun says what is missing."""
    if recipe:
        named = None if recipe.exists() else stored_recipe(store, claim.id, str(recipe))
        chosen = named or read_recipe(recipe)
        return Job(chosen.case(claimed_from(claim), claim), chosen)
    if entry or solution:
        return Job(case_for(claim, entry, solution, lookup))
    try:
        if stored := stored_recipe(store, claim.id):
            return Job(stored.case(claimed_from(claim), claim))
        return Job(case_for(claim, lookup=lookup))
    except (InputError, FetchError) as error:
        return not_run(claim, str(error))


def not_run(claim: Claim, reason: str) -> Rerun:
    return Rerun(
        claim_id=claim.id,
        title=statement(claim, rounded=True),
        verdict="failed",
        reasons=[reason],
        metric=claim.metric,
        unit=claim.value_unit,
        claimed=claim.value,
        tolerance=DEFAULT_TOLERANCE,
    )


def store_rerun(store: Store, rerun: Rerun) -> bool:
    """Keep a result with its raw samples. False if it is stored already."""
    return store.add_rerun(rerun.claim_id, rerun.verdict, rerun.model_dump(mode="json"), rerun.uid)
