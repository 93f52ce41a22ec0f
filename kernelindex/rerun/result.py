"""The record of one rerun, as `rerun --json` prints it and the index stores it."""

import secrets
from typing import Any

from pydantic import Field

from kernelindex.model.claim import Record
from kernelindex.model.origin import timestamp
from kernelindex.model.terms import Metric, Verdict
from kernelindex.rerun.harness.records import Check, Samples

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


def exit_status(reruns: list[Rerun]) -> int:
    """Of several reruns: a refuted claim outweighs an undecided one."""
    statuses = {rerun.exit_status for rerun in reruns}
    return 1 if 1 in statuses else max(statuses, default=0)
