"""Hand cases to a pool's devices, one job for each device at a time."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from kernelindex.model.notes import Note
from kernelindex.rerun.judge.hardware import hardware_mismatch
from kernelindex.rerun.result import Rerun
from kernelindex.rerun.runtime.case import Case, Claimed

# A job that itself brings its node down must not go on to take every other.
_MOST_ATTEMPTS = 3


@dataclass(frozen=True)
class Device:
    """A GPU or a CPU, which runs one job at a time."""

    name: str
    environment: dict[str, Any] = field(compare=False)  # as the probe describes it

    @property
    def is_cpu(self) -> bool:
        return bool(self.environment["device"] == "cpu")

    def is_part_of(self, claimed: Claimed) -> bool:
        return hardware_mismatch(claimed, self.environment) is None


@dataclass(frozen=True)
class Lost:
    """A job ended with no result, through no fault that its own run could report."""

    reason: str


class Pool(Protocol):
    devices: list[Device]  # one that is lost leaves the list
    # Whether a claim may run on another part than its own, for the verdict different_hardware.
    takes_other_hardware: bool

    def start(self, device: Device, case: Case) -> None: ...

    def wait(self) -> tuple[Device, Rerun | Lost]:
        """Block until one of the started jobs has ended."""


def devices_for(claimed: Claimed, pool: Pool) -> list[Device]:
    """Where a claim should run: on its own part, wherever the pool has one."""
    if own := [device for device in pool.devices if device.is_part_of(claimed)]:
        return own
    return [device for device in pool.devices if device.is_cpu or pool.takes_other_hardware]


@dataclass(frozen=True)
class Unplaced:
    """No device ran the job to its end, so there is no result to store."""

    reason: str


def by_hardware(cases: Iterable[Case]) -> list[deque[Case]]:
    """Group cases by the GPU that they are about, since each group suits the same devices."""
    queues: dict[tuple[object, ...], deque[Case]] = {}
    for case in cases:
        claimed = case.claimed
        part = (claimed.gpu, claimed.gpu_variant, claimed.gpu_count, claimed.arch)
        queues.setdefault(part, deque()).append(case)
    return list(queues.values())


def dispatch(
    cases: Iterable[Case], pool: Pool, note: Note
) -> Iterator[tuple[Case, Rerun | Unplaced]]:
    """Yields each case exactly once, as it ends. A job that was lost is started again."""
    queues = by_hardware(cases)
    running: dict[Device, tuple[Case, deque[Case]]] = {}
    attempts: Counter[str | None] = Counter()
    while running or any(queues):
        options = [(queue, devices_for(queue[0].claimed, pool)) for queue in queues if queue]
        # Jobs with the fewest devices choose first, so that others do not take those from them.
        for queue, devices in sorted(options, key=lambda option: len(option[1])):
            while queue and not devices:
                case = queue.popleft()
                yield case, Unplaced(_why_no_device(case.claimed, pool))
            for device in devices:
                if queue and device not in running:
                    case = queue.popleft()
                    running[device] = case, queue
                    attempts[case.claimed.claim_id] += 1
                    note(f"Starting {case.claimed.claim_id} on {device.name}.")
                    pool.start(device, case)
        if not running:
            continue
        device, outcome = pool.wait()
        case, queue = running.pop(device)
        if not isinstance(outcome, Lost):
            yield case, outcome
        elif attempts[case.claimed.claim_id] < _MOST_ATTEMPTS:
            note(f"Lost {case.claimed.claim_id} on {device.name}: {outcome.reason}")
            queue.appendleft(case)
        else:
            yield case, Unplaced(f"It was lost {_MOST_ATTEMPTS} times. {outcome.reason}")


def _why_no_device(claimed: Claimed, pool: Pool) -> str:
    if not pool.devices:
        return "No node can take it: none that is alive has a usable device."
    wanted = " ".join(filter(None, (claimed.gpu or claimed.arch, claimed.gpu_variant)))
    if not wanted or (claimed.gpu_count or 1) > 1:
        return f"No node can take it. {hardware_mismatch(claimed, pool.devices[0].environment)}"
    names = sorted({device.environment["name"] for device in pool.devices})
    return f"No node can take it: the claim is about {wanted}, and they have {', '.join(names)}."
