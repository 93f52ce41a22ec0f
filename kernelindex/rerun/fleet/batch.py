"""One search's worth of reruns, and how far it has come. The index itself is the only record."""

import hashlib
import json
import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.rerun.case import Case
from kernelindex.rerun.harness.options import Options
from kernelindex.rerun.jobs import Job, job_for, not_run
from kernelindex.rerun.result import Rerun
from kernelindex.sources.items import Resolver
from kernelindex.store import Store


@dataclass
class Plan:
    cases: list[Case] = field(default_factory=list)
    earlier: list[Rerun] = field(default_factory=list)  # results that the batch has already
    not_run: list[Rerun] = field(default_factory=list)  # each says why it has no case


class Batch:
    """A batch names each result after itself and the claim.

    So it can tell which claims it has done, and the index refuses a second result for one.
    """

    def __init__(self, store: Store, query: str, options: Options, *, again: bool = False) -> None:
        self._store = store
        identity = [query.split(), options.device == "cpu", options.python]
        self._key = f"batch:{_digest(identity)}"
        self._token = (None if again else store.meta(self._key)) or f"b{secrets.token_hex(8)}"

    def plan(self, claims: Iterable[Claim], entry: Path | None = None) -> Plan:
        """This may fetch entries, but runs nothing and writes nothing to the index."""
        plan = Plan()
        with Resolver() as lookup:
            for claim in claims:
                if done := self._result_of(claim):
                    plan.earlier.append(done)
                elif isinstance(job := self._job_for(claim, entry, lookup), Job):
                    plan.cases.append(job.case)
                else:
                    plan.not_run.append(job)
        return plan

    def begin(self) -> None:
        """From here on, the same query resumes this batch."""
        self._store.set_meta(self._key, self._token)

    def named(self, rerun: Rerun) -> Rerun:
        return rerun.model_copy(update={"uid": self._uid(rerun.claim_id)})

    def _result_of(self, claim: Claim) -> Rerun | None:
        for stored in self._store.reruns(claim.id):
            # It was named after the id that the claim had then.
            if stored.uid in (self._uid(claim.id), self._uid(stored.result.get("claim_id"))):
                return Rerun.model_validate({**stored.result, "claim_id": claim.id, "samples": []})
        return None

    def _job_for(self, claim: Claim, entry: Path | None, lookup: Resolver) -> Job | Rerun:
        """An entry that does not suit one claim may still suit the others."""
        try:
            return job_for(self._store, claim, entry=entry, lookup=lookup)
        except InputError as error:
            return not_run(claim, str(error))

    def _uid(self, claim_id: str | None) -> str:
        return _digest([self._token, claim_id])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def tally(reruns: Iterable[Rerun]) -> Counter[str]:
    """By verdict. A local reference that was measured is no verdict, so it is counted apart."""
    return Counter(
        "local reference" if rerun.reference_only and rerun.measured else rerun.verdict
        for rerun in reruns
    )
