"""What a batch would run, and what came of it, in words."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import get_args

from kernelindex.model.terms import Verdict
from kernelindex.model.wording import counted
from kernelindex.rerun.case import Case
from kernelindex.rerun.fleet.batch import tally
from kernelindex.rerun.fleet.dispatch import by_hardware
from kernelindex.rerun.fleet.pool import Pool, devices_for
from kernelindex.rerun.harness.options import Options
from kernelindex.rerun.harness.plan import labelled, sandbox_rows, several
from kernelindex.rerun.result import Rerun


def _with_counts(texts: Iterable[str]) -> list[str]:
    return [f"{text} ({counted(number, 'job')})" for text, number in Counter(texts).items()]


def batch_plan_text(cases: list[Case], pool: Pool, options: Options) -> str:
    """Every source of code, command and package, once each, however many jobs share it."""
    unplaced = elsewhere = 0
    for queue in by_hardware(cases):
        claimed = queue[0].claimed
        devices = devices_for(claimed, pool)
        unplaced += 0 if devices else len(queue)
        if devices and not devices[0].is_part_of(claimed):
            elsewhere += sum(case.reference_only is None for case in queue)
    caveats = {
        "can only be a local reference": sum(case.reference_only is not None for case in cases),
        "will not run on the claim's part, so at best different_hardware": elsewhere,
        "no node can take": unplaced,
    }
    is_local = pool.takes_other_hardware
    commands = (line for c in cases if c.command for line in (*c.command.setup, c.command.run))
    variables = (f"{name}={value}" for c in cases for name, value in c.environment.items())
    rows: list[tuple[str, str | None]] = [
        several("Code from", _with_counts(origin for case in cases for origin in case.origins)),
        several("Commands", _with_counts(commands)),
        several("Variables", _with_counts(variables)),
        ("Installs", ", ".join(sorted({package for case in cases for package in case.packages}))),
        several("No verdict", [f"{counted(n, 'job')}: {why}" for why, n in caveats.items() if n]),
        several(
            "Devices", [f"{d.name}: {d.environment['name']}" for d in pool.devices] or ["none"]
        ),
        ("Python", options.python or (sys.executable if is_local else "Ray's")),
        ("Limit", f"{options.timeout:g} s for each job"),
        several("Sandbox", sorted({device.environment["sandbox"] for device in pool.devices})),
        *(sandbox_rows(options) if is_local else [several("Readable", list(options.readable))]),
    ]
    return "\n".join([f"Rerun of {counted(len(cases), 'claim')}", *labelled(rows)])


def summary_text(results: list[Rerun], earlier: int, not_run: int) -> str:
    counts = {**tally(results), "not run": not_run}
    order = [*get_args(Verdict), "local reference", "not run"]
    resumed = f", {earlier:,} of them from before" if earlier else ""
    heading = f"Summary of {counted(len(results) + not_run, 'claim')}{resumed}"
    lines = [f"  {name:<20}{counts[name]:>7,}" for name in order if counts.get(name)]
    return "\n".join([heading, *lines])
