"""Choose the adapter for a claim, or for files that the user gives."""

from pathlib import Path

from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.rerun.adapters import eligibility, gpumode, kernelbench, library, liger
from kernelindex.rerun.adapters.definitions import cases as definitions
from kernelindex.rerun.adapters.definitions.dataset import PROBLEM_FILE
from kernelindex.rerun.case import Case, Claimed
from kernelindex.sources.items import Resolver


def case_for(
    claim: Claim,
    entry: Path | None = None,
    solution: Path | None = None,
    lookup: Resolver | None = None,
) -> Case:
    """`entry` stands in for the claim's pinned source, and `solution` for the code it measured.

    Raises InputError to say what is missing, and FetchError if the source cannot be reached.
    """
    if lookup is None:
        with Resolver() as opened:
            return case_for(claim, entry, solution, opened)
    _require_existing(entry, solution)
    if lacks := eligibility.unmeasurable(claim):
        raise InputError(" ".join(lacks))
    is_given = bool(entry or solution)
    adapter = eligibility.entry_format(claim) if is_given else eligibility.adapter_for(claim)
    if adapter == "definition":
        return definitions.claim_case(claim, entry, solution, lookup)
    if adapter == "kernelbench":
        return kernelbench.claim_case(claim, entry, solution, lookup)
    if adapter == "gpumode" and solution:
        return gpumode.claim_case(claim, entry, solution, lookup)
    if is_given and adapter != "gpumode":
        raise InputError(
            "--entry and --solution are for claims of FlashInfer-Bench, SOL-ExecBench, "
            "KernelBench and GPU MODE. For this one, give your code in a --recipe."
        )
    if adapter == "liger":
        return liger.liger_case(claim)
    if adapter == "library":
        return library.library_case(claim)
    raise InputError(" ".join(eligibility.missing_for_rerun(claim)))


def case_from_files(entry: Path, solution: Path | None, claimed: Claimed | None) -> Case:
    """A problem in any of the formats, as a claim about this machine."""
    _require_existing(entry, solution)
    claimed = claimed or Claimed("speedup" if solution else "latency", None)
    if claimed.metric not in ("speedup", "latency"):
        raise InputError("An entry does not state its work. Give --claimed a speedup or a time.")
    if claimed.metric == "speedup" and solution is None:
        raise InputError("A speedup needs code to set against the problem's. Give --solution.")
    if entry.suffix == ".py" and entry.is_file():
        return kernelbench.problem_case(entry, solution, claimed)
    if entry.name == gpumode.TASK_FILE or (entry / gpumode.TASK_FILE).is_file():
        if solution is None:
            raise InputError(f"{entry}: a GPU MODE task needs a submission. Give --solution.")
        return gpumode.task_case(entry, solution, claimed)
    if entry.name == PROBLEM_FILE or any(
        (entry / n).exists() for n in (PROBLEM_FILE, "definitions")
    ):
        return definitions.problem_case(entry, solution, claimed)
    raise InputError(
        f"{entry}: is not an entry. Give a KernelBench problem's .py file, or a folder with "
        f"{PROBLEM_FILE}, definitions/ or {gpumode.TASK_FILE}."
    )


def _require_existing(*paths: Path | None) -> None:
    for path in paths:
        if path and not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
