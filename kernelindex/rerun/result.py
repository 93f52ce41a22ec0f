"""The record of one rerun, as `rerun --json` prints it, and its report in plain text."""

import secrets
from typing import Any

from pydantic import Field

from kernelindex.model.claim import Record
from kernelindex.model.origin import timestamp
from kernelindex.model.terms import Metric, Verdict
from kernelindex.model.units import format_value
from kernelindex.rerun.runtime.plan import labelled, several
from kernelindex.rerun.runtime.records import SEVERITY, Check, Samples

_EXIT_STATUS: dict[Verdict, int] = {"reproduced": 0, "not_reproduced": 1, "invalid": 1}
_NO_DECISION = 3


class Reading(Record):
    """One figure with its 95% interval, and the times behind it."""

    label: str
    measured: float
    interval: tuple[float, float]
    candidate_seconds: float | None = None
    baseline_seconds: float | None = None


class Rerun(Record):
    """What came of rerunning one claim. Figures are in base units; unknown is null."""

    uid: str = Field(default_factory=lambda: secrets.token_hex(8))
    claim_id: str | None = Field(description="Null for a claim about the machine that ran it")
    title: str
    verdict: Verdict
    reasons: list[str]
    metric: Metric
    unit: str | None
    claimed: float | None
    measured: float | None = None
    interval: tuple[float, float] | None = Field(default=None, description="95%, by bootstrap")
    tolerance: float
    checks: list[Check] = Field(default=[], description="What was verified, and how it went")
    environment: dict[str, Any] = Field(default={}, description="Device, versions and inputs")
    differences: list[str] = Field(default=[], description="From the claim's own set-up")
    reference_only: str | None = Field(
        default=None, description="Why this is a local reference, and no verdict on the claim"
    )
    protocols: list[Reading] = Field(default=[], description="Ours first, then other ways to time")
    workloads: list[Reading] = Field(default=[], description="Each shape, where there are several")
    stronger: list[Reading] = Field(
        default=[], description="Speedups over other baselines, the strongest first"
    )
    control: Reading | None = Field(default=None, description="One entry against itself")
    samples: list[Samples] = Field(default=[], description="Every timed call")
    command_figures: list[float] = Field(default=[], description="What each run of a command gave")
    kind: str | None = Field(default=None, description="The adapter that made the case")
    origins: list[str] = Field(default=[], description="Where the code came from")
    case_sha256: str | None = Field(default=None, description="Null if there was nothing to run")
    finished_at: str = Field(default_factory=timestamp)

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUS.get(self.verdict, _NO_DECISION)

    @property
    def heading(self) -> str:
        """The verdict, or "local reference" for a measurement that is no verdict on the claim."""
        return "local reference" if self.reference_only and self.measured else self.verdict


def exit_status(reruns: list[Rerun]) -> int:
    """The exit status for several reruns. A refuted claim outweighs an undecided one."""
    statuses = {rerun.exit_status for rerun in reruns}
    return 1 if 1 in statuses else max(statuses, default=0)


def reading_text(reading: Reading, unit: str | None) -> str:
    """Format a reading, as "2.01x (1.98x to 2.04x); candidate 1.2 ms, baseline 2.4 ms"."""
    value, low, high = (format_value(x, unit) for x in (reading.measured, *reading.interval))
    sides = {"candidate": reading.candidate_seconds, "baseline": reading.baseline_seconds}
    times = ", ".join(f"{side} {format_value(time, 's')}" for side, time in sides.items() if time)
    return f"{value} ({low} to {high})" + (f"; {times}" if times else "")


def device_text(environment: dict[str, Any]) -> str | None:
    if not environment:
        return None
    if environment["device"] == "cpu":
        threads = environment.get("threads")
        return f"CPU, {environment['name']}" + (f", torch threads: {threads}" if threads else "")
    watts = environment.get("power_limit_watts")
    facts = [
        environment["name"],
        environment["arch"],
        f"{environment['multiprocessors']} compute units",
        format_value(environment["memory_bytes"], "B"),
        f"limit {watts:g} W" if watts else None,
        f"driver {environment.get('driver') or 'unknown'}",
    ]
    return ", ".join(fact for fact in facts if fact)


def versions_text(environment: dict[str, Any]) -> str:
    return ", ".join(f"{name} {number}" for name, number in environment.get("versions", {}).items())


def report_text(rerun: Rerun) -> str:
    def readings(label: str, found: list[Reading], unit: str | None) -> tuple[str, str]:
        return several(label, [f"{r.label}: {reading_text(r, unit)}" for r in found])

    claimed = rerun.claimed and format_value(rerun.claimed, rerun.unit)
    calls = sum(len(s.seconds) for s in rerun.samples if s.side == "candidate")
    rounds = len({s.round for s in rerun.samples})
    checks = sorted(rerun.checks, key=lambda check: -SEVERITY[check.status])
    rows: list[tuple[str, str | None]] = [
        ("Claim", rerun.claim_id),
        ("Claimed", f"{claimed}, tolerance {rerun.tolerance:.0%}" if claimed else None),
        readings("Measured", rerun.protocols, rerun.unit),
        readings("By shape", rerun.workloads, rerun.unit),
        readings("Against", rerun.stronger, "ratio"),
        ("Runs", ", ".join(format_value(figure, rerun.unit) for figure in rerun.command_figures)),
        ("Samples", f"{calls} calls of the candidate in {rounds} rounds" if calls else None),
        several(
            "Checks",
            [
                f"{check.status:<6} {check.name}"
                + ("" if check.detail in ("", *rerun.reasons) else f": {check.detail}")
                for check in checks
            ],
        ),
        several("Differences", rerun.differences),
        ("Device", device_text(rerun.environment)),
        ("Software", versions_text(rerun.environment)),
        ("Sandbox", rerun.environment.get("sandbox")),
        several("Code from", rerun.origins),
        ("Rerun", f"{rerun.uid} at {rerun.finished_at}"),
        ("Case", rerun.case_sha256 and f"sha256 {rerun.case_sha256[:12]}"),
    ]
    reasons = [f"  {reason}".replace("\n", "\n    ") for reason in rerun.reasons]
    return "\n".join([f"{rerun.heading}: {rerun.title}", *reasons, "", *labelled(rows)])
