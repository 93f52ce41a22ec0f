"""KernelBench problems: the problem's own Model, or a ModelNew against it."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.rerun.adapters.drivers import driver
from kernelindex.rerun.adapters.places import Folder, Place, place_of
from kernelindex.rerun.adapters.source_code import cpu_environment, require_names
from kernelindex.rerun.case import Case, Claimed, Entry, Protocol, Tolerance, Workload
from kernelindex.rerun.claimed import claimed_from
from kernelindex.rerun.pair import read_source
from kernelindex.sources.items import Resolver

_DRIVER = "drive_kernelbench.py"
_EAGER = Entry(_DRIVER, "model", "PyTorch eager", builds=True)
_COMPILED = re.compile(
    r"torch\.compile \((?P<backend>inductor|cudagraphs)"
    r"(, (?P<mode>default|reduce-overhead|max-autotune|max-autotune-no-cudagraphs))?\)"
)
_HALF_DTYPES = {"fp16": "float16", "bf16": "bfloat16"}
_FLUSHES_CACHE_SINCE = "2025-12-15"


def claim_case(claim: Claim, entry: Path | None, solution: Path | None, lookup: Resolver) -> Case:
    """The claim is a timing of the problem itself, so a ModelNew gives no verdict on it."""
    place, path = _find_problem(claim, entry, lookup)
    doubt = _confirm_identity(claim, place, path, is_given=entry is not None)
    claimed, dtype = claimed_from(claim), _HALF_DTYPES.get(claim.dtype or "")
    if solution:
        case = _case(place, path, solution, replace(claimed, metric="speedup", value=None), dtype)
        return replace(case, reference_only="The claim times the problem itself, not a ModelNew.")

    case = _case(place, path, None, claimed, dtype)
    implementation = str(claim.context.get("implementation"))
    if compiled := _COMPILED.fullmatch(implementation):
        case = replace(
            case,
            candidate=Entry(_DRIVER, "compiled_model", implementation, builds=True),
            baseline=_EAGER,
            workloads=(Workload(arguments={"dtype": dtype, **compiled.groupdict()}),),
        )
    elif implementation != _EAGER.label:
        doubt = "This times the eager model, and the source does not say how it ran its own."
    is_warm = (claim.provenance.published_at or _FLUSHES_CACHE_SINCE) < _FLUSHES_CACHE_SINCE
    unstated = "The timings state no precision; this uses the problem's own, as the default does."
    return replace(
        case,
        protocol=Protocol("events", "warm" if is_warm else "cold", "mean"),
        differences=() if claim.dtype else (unstated,),
        reference_only=doubt,
    )


def problem_case(problem: Path, solution: Path | None, claimed: Claimed) -> Case:
    return _case(Folder(problem.parent), problem.name, solution, claimed, None)


def _case(
    place: Place, path: str, solution: Path | None, claimed: Claimed, dtype: str | None
) -> Case:
    source, where = place.text(path), place.describe(path)
    require_names(source, where, "Model", "get_inputs", "get_init_inputs")
    case = Case(
        title=claimed.statement if claimed.claim_id and claimed.statement else Path(path).stem,
        kind="kernelbench",
        claimed=claimed,
        origins=(f"{where} (sha256 {_digest(place.require(path).read_bytes())[:12]})",),
        files={**driver(_DRIVER), "kernelbench_problem.py": source},
        inputs=Entry(_DRIVER, "make_inputs"),
        candidate=_EAGER,
        baseline=_EAGER if solution else None,
        reference=_EAGER,
        workloads=(Workload(arguments={"dtype": dtype}),),
        autograd=False,
        protocol=Protocol("events", "cold", "mean"),
    )
    if solution is None:
        return case
    candidate = read_source(solution)
    require_names(candidate, str(solution), "ModelNew")
    bound = 1e-2 if dtype else 1e-4
    return replace(
        case,
        origins=(*case.origins, f"{solution}, a local file"),
        files={**case.files, "kernelbench_solution.py": candidate},
        candidate=Entry(_DRIVER, "new_model", "ModelNew", builds=True),
        tolerance=Tolerance(atol=bound, rtol=bound),
        cpu_environment=cpu_environment(candidate),
    )


def _find_problem(claim: Claim, entry: Path | None, lookup: Resolver) -> tuple[Place, str]:
    name = claim.context["problem"]
    in_level = f"level{claim.context['level']}/{name}"
    if entry is None:
        place, timings = place_of(claim, lookup)
        # Timings are results/timing/<machine>/<file>, from the repository's top.
        return place, "/".join([*timings.parts[:-4], "KernelBench", in_level])
    if not entry.is_dir():
        return Folder(entry.parent), entry.name
    folder = Folder(entry)
    paths = (f"KernelBench/{in_level}", in_level, name)
    return folder, next((path for path in paths if folder.find(path)), paths[0])


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _confirm_identity(claim: Claim, place: Place, path: str, *, is_given: bool) -> str | None:
    """Problems have changed size under one name. Gives a doubt that no hash can settle."""
    data, stated = place.require(path).read_bytes(), claim.context.get("problem_hash")
    if stated is None:
        doubt = "The claim has no hash of its problem, so this file may be another version of it."
        return doubt if is_given else None
    if stated not in {f"sha256:{_digest(form)}" for form in (data, data.replace(b"\r\n", b"\n"))}:
        commit = claim.provenance.commit
        raise InputError(
            f"{place.describe(path)}: is not the problem that was timed, whose hash is {stated}. "
            f"Give the file as it was{f' at {commit[:12]}' if commit else ''} with --entry."
        )
    return None
