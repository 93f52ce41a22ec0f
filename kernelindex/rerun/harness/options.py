"""How to run a case."""

import re
from dataclasses import dataclass

DEVICE_PATTERN = re.compile(r"auto|cpu|cuda(:\d+)?")


@dataclass(frozen=True)
class Effort:
    """How much to measure. The times are for each workload in each round, and treble on a GPU."""

    rounds: int = 5  # of fresh processes; as many again follow if the result is too close to call
    least_warm_up_seconds: float = 0.1
    most_warm_up_seconds: float = 2.0
    timing_seconds: float = 0.4
    least_calls: int = 6
    most_calls: int = 48


@dataclass(frozen=True)
class Options:
    device: str = "auto"  # the first GPU if there is one; or "cpu", "cuda", "cuda:N" (ROCm too)
    python: str | None = None  # the workers' interpreter; by default this one
    timeout: float = 900.0  # seconds, for the whole case
    memory_bytes: int | None = None  # of host memory for all workers; by default 80% of it
    sandbox: bool = True  # False lets the code reach your files and the network
    compile: bool | None = None  # time the baseline under torch.compile too; by default on a GPU
    effort: Effort = Effort()
    readable: tuple[str, ...] = ()  # absolute paths that the sandbox is to show as well
