"""From a claim, or from a problem's folder, to the records that it is about."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.readers.boards.traces import definition_from
from kernelindex.rerun.adapters.definitions.assemble import Problem, reference_case, solution_case
from kernelindex.rerun.adapters.definitions.dataset import (
    PROBLEM_FILE,
    Dataset,
    is_same_name,
    read_solution,
)
from kernelindex.rerun.adapters.definitions.formats import Definition, Shape, Solution
from kernelindex.rerun.adapters.places import Folder, place_of
from kernelindex.rerun.adapters.sizes import label
from kernelindex.rerun.case import Case, Claimed, Protocol
from kernelindex.rerun.claimed import claimed_from
from kernelindex.sources.items import Resolver

_REFERENCE_SUBJECT = "reference code"
# When each harness went from device events to CUPTI.
_FLASHINFER_KERNEL_TIMER_SINCE, _SOL_KERNEL_TIMER_SINCE = "2026-02-24", "2026-04-15"


def claim_case(claim: Claim, entry: Path | None, solution: Path | None, lookup: Resolver) -> Case:
    dataset = _given_dataset(entry) if entry else _dataset_of(claim, lookup)
    definition, where = dataset.definition(claim.context["definition"])
    workloads = _claimed_workloads(claim, dataset, definition)
    claimed, named = claimed_from(claim), claim.context.get("solution")
    is_sol = dataset.is_one_problem or (claim.workload or "").startswith("sol-execbench/")
    problem = Problem(dataset, definition, where, workloads, is_sol)

    if solution is None and claim.subject == _REFERENCE_SUBJECT:
        return replace(reference_case(problem, claimed), protocol=_protocol(claim, is_sol))
    if solution:
        chosen, origin = read_solution(solution), f"{solution}, a local file"
    elif isinstance(named, str):
        chosen, origin = dataset.solution(definition.name, named)
    else:
        raise InputError("The leaderboard does not publish this code. Give it with --solution.")
    case = solution_case(problem, chosen, origin, claimed)
    unconfirmed = "The source has no hash of the solution, so the given file is taken on trust."
    return replace(
        case,
        protocol=_protocol(claim, is_sol),
        differences=(*case.differences, *([unconfirmed] if solution else [])),
        reference_only=_why_reference_only(claim, chosen),
    )


def problem_case(entry: Path, solution: Path | None, claimed: Claimed) -> Case:
    """Every workload of one problem, as a claim about this machine."""
    dataset, chosen = _given_dataset(entry), read_solution(solution) if solution else None
    definition, where = dataset.definition(chosen.definition if chosen else None)
    workloads = _distinct(list(dataset.workloads(definition.name)))
    if not workloads:
        raise InputError(f"{entry}: holds no workload for {definition.name}. Add one.")
    problem = Problem(dataset, definition, where, workloads, dataset.is_one_problem)
    if chosen is None:
        return reference_case(problem, claimed)
    return solution_case(problem, chosen, f"{solution}, a local file", claimed)


def _given_dataset(entry: Path) -> Dataset:
    if entry.is_file() and entry.name != PROBLEM_FILE:
        raise InputError(f"{entry}: --entry takes a dataset, or the folder of a {PROBLEM_FILE}.")
    return Dataset(Folder(entry if entry.is_dir() else entry.parent))


def _dataset_of(claim: Claim, lookup: Resolver) -> Dataset:
    place, trace = place_of(claim, lookup)
    folder = next((folder for folder in trace.parents if folder.name == "traces"), None)
    if folder is None:
        raise InputError("The trace is not part of a dataset. Give the problem with --entry.")
    return Dataset(place, PurePosixPath(folder.parent), trace)


def _claimed_workloads(claim: Claim, dataset: Dataset, definition: Definition) -> list[Shape]:
    """The one with the claim's uuid or sizes, or all of them for a figure over all shapes."""
    workloads = list(dataset.workloads(definition.name))
    uuid = claim.context.get("workload_uuid")
    if not (uuid or claim.shape) and workloads:
        return _distinct(workloads)
    # The reader knew the constant axes only if the definition lay beside the trace.
    readings = [
        definition_from(definition.name, stated) for stated in (definition.model_dump(), None)
    ]
    alike = [
        workload
        for workload in workloads
        if any(reading.shape(dict(workload.axes)) == claim.shape for reading in readings)
    ]
    # Workloads of one size can differ in their stored data, so a uuid must match too.
    if found := [workload for workload in alike if not uuid or workload.uuid == uuid]:
        return found[:1]
    wanted = f"{label(claim.shape or {})}{f' and the uuid {uuid}' if uuid else ''}"
    raise InputError(
        f"{dataset.place.describe(str(dataset.root))}: {definition.name} has no workload with "
        f"{wanted or 'any size'}. Give the version that was measured with --entry."
    )


def _distinct(workloads: list[Shape]) -> list[Shape]:
    """Traces repeat a workload for each solution."""
    return list({workload.model_dump_json(): workload for workload in workloads}.values())


def _why_reference_only(claim: Claim, solution: Solution) -> str | None:
    named = claim.context.get("solution")
    is_bare_file = solution.definition is None
    if claim.is_baseline and claim.subject != named:
        return f"This times {solution.name}, but the claim's subject is {claim.subject}."
    if named and not is_bare_file and not is_same_name(solution.name, str(named)):
        return f"This times {solution.name}, but the claim is about {named}."
    if claim.metric == "speedup" and claim.baseline != _REFERENCE_SUBJECT:
        return f"This is against the definition's reference, not the claim's {claim.baseline}."
    return None


def _protocol(claim: Claim, is_sol: bool) -> Protocol | None:
    if claim.measured_on is None:
        return None
    since = _SOL_KERNEL_TIMER_SINCE if is_sol else _FLASHINFER_KERNEL_TIMER_SINCE
    if claim.measured_on < since:
        return Protocol("events", "cold", "median" if is_sol else "mean")
    # A trace says so when CUPTI was absent.
    return Protocol("events" if claim.context.get("timer") else "kernels", "cold", "median")
