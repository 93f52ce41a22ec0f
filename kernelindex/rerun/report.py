"""A rerun as plain text, to paste into a ticket."""

from typing import Any

from kernelindex.model.units import format_value
from kernelindex.rerun.harness.plan import labelled, several
from kernelindex.rerun.result import Reading, Rerun

_SEVERITY = ("failed", "doubt", "note", "passed")


def reading_text(reading: Reading, unit: str | None) -> str:
    """ "2.01x (1.98x to 2.04x); candidate 1.2 ms, baseline 2.4 ms"."""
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
    checks = sorted(rerun.checks, key=lambda check: _SEVERITY.index(check.status))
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
    heading = "local reference" if rerun.reference_only and rerun.measured else rerun.verdict
    reasons = [f"  {reason}".replace("\n", "\n    ") for reason in rerun.reasons]
    return "\n".join([f"{heading}: {rerun.title}", *reasons, "", *labelled(rows)])
