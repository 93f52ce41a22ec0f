"""Choose a sandbox, say what it confines, and start a command inside it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from kernelindex.rerun.runtime.case import Case
from kernelindex.rerun.runtime.records import Options, RunError
from kernelindex.rerun.runtime.sandbox import bubblewrap, landlock
from kernelindex.rerun.runtime.sandbox.allowlist import AllowList
from kernelindex.rerun.runtime.sandbox.environment import Interpreter

NO_SANDBOX = "NONE"
_DEVICE_NODES = ("nvidia*", "kfd", "dri", "dxg")
_CONFINEMENT = (
    "no network; writes only to scratch folders; reads only system software, the Python "
    "environment, toolchains, and importable projects' code and package data"
)


def sandbox_kind(options: Options) -> Literal["bubblewrap", "Landlock"] | None:
    if not options.sandbox:
        return None
    if bubblewrap.problem() is None:
        return "bubblewrap"
    return "Landlock" if landlock.problem() is None else None


def describe_sandbox(options: Options) -> str:
    """Say what the sandbox confines. Results keep this text, so it names no private path."""
    kind = sandbox_kind(options)
    if kind is None:
        reason = "none works here" if options.sandbox else "--no-sandbox was given"
        return f"{NO_SANDBOX}, as {reason}. The code can reach your files and the network."
    text = f"{kind}: {_CONFINEMENT}{', and what --allow-read names' if options.readable else ''}."
    return f"{text} {landlock.gaps()}" if kind == "Landlock" else text


def sandbox_remedy(options: Options) -> str | None:
    """How to get a sandbox, or the better one. None if there is nothing to mend."""
    if not options.sandbox or bubblewrap.problem() is None:
        return None
    return " ".join(filter(None, (bubblewrap.problem(), landlock.problem())))


def refusal(cases: Iterable[Case], options: Options) -> str | None:
    """Why these cases may not run here, or None if they may."""
    if not options.sandbox or all(case.trusted for case in cases) or sandbox_kind(options):
        return None
    return (
        "Nothing was run, since code from a source needs a sandbox and none works here. "
        f"{sandbox_remedy(options)} To let the code reach your files and the network, "
        "give --no-sandbox."
    )


def readable_locations(options: Options) -> list[str]:
    """What sandboxed workers can read apart from system software, a line for each location."""
    if sandbox_kind(options) is None:
        return []
    try:
        allowed = AllowList(Interpreter(options.python))
    except RunError as error:
        return [str(error)]
    return [
        *(f"{path}: programs, libraries and headers" for path in allowed.installations),
        *(f"{path}: code and package data, no hidden file" for path in allowed.projects),
        *(f"{path}: everything" for path in options.readable),
    ]


def gpu_nodes() -> list[Path]:
    return [node for pattern in _DEVICE_NODES for node in sorted(Path("/dev").glob(pattern))]


def confined(
    command: list[str],
    options: Options,
    python: Interpreter,
    readable: Iterable[Path],
    writable: Path,
    scratch: Path,
) -> tuple[list[str], dict[str, str]]:
    """The forker's command line inside the sandbox, and the variables that differ there.

    `scratch` is a new path, outside the other two, at which the sandbox keeps its own files.
    """
    kind, devices = sandbox_kind(options), [] if options.device == "cpu" else gpu_nodes()
    if kind is None:
        return command, {}
    allowed = AllowList(python, [*readable, *map(Path, options.readable)])
    variables = {"PATH": os.pathsep.join(map(str, allowed.search_path())) or os.defpath}
    if kind == "bubblewrap":
        return [*bubblewrap.command(allowed, writable, devices, scratch), *command], variables
    launcher = landlock.command(allowed, writable, devices, scratch)
    policy = landlock.worker_policy(bool(devices))
    return [*launcher, *command, policy], variables | landlock.ENVIRONMENT
