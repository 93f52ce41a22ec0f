"""What the benchmarks share: running a command with its cost, and a large made-up index."""

import os
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kernelindex.index.indexing import finish_indexing, open_store
from kernelindex.model.figure import Figure, Series
from kernelindex.model.gpus import parse_gpu
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Snapshot

KERNELINDEX = [sys.executable, "-m", "kernelindex"]
GPUS = ["H100 SXM"] * 4 + ["A100", "B200", "GB200", "H200", "L40S", "RTX 4090", "MI300X", "MI250"]
OPERATIONS = ["gemm"] * 4 + ["attention"] * 3 + ["moe", "rmsnorm", "softmax", "allreduce", "rope"]
SUBJECTS = ["flash", "fused", "tiled", "paged", "persistent", "triton", "cutlass", "streamk"]
BASELINES = ["cuBLAS", "cuBLASLt", "torch", "torch.compile", "rocBLAS", "FlashAttention-2", None]
DOCUMENT_CLAIMS = 20_000


class Cost(NamedTuple):
    """Of a command and all the processes that it starts."""

    seconds: float
    cpu_seconds: float
    peak_mb: float  # the sum of each process's own peak, which is at least their joint peak


def cost_of(command, **options):
    """Run a command that must succeed. Memory is read from /proc, so this needs Linux."""
    start, peaks, done = time.perf_counter(), {}, threading.Event()
    process = subprocess.Popen([str(part) for part in command], **options)
    watcher = threading.Thread(target=_watch_memory, args=(process.pid, peaks, done))
    watcher.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} failed with status {process.returncode}")
    peak_kb = max(sum(peaks.values()), usage.ru_maxrss)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_kb / 1024)


def _watch_memory(root, peaks, done):
    while not done.wait(0.05):
        family = [root]
        for pid in family:
            with suppress(OSError):
                family += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peaks[pid] = int(peak[1])


def made_up_figures(rng, count):
    """Sweeps of 1 to 1,000 claims, about 60 on average."""
    made = 0
    while made < count:
        operation = rng.choice(OPERATIONS)
        is_speedup = rng.random() < 0.3
        series = Series(
            metric="speedup" if is_speedup else "latency",
            unit="x" if is_speedup else "ms",
            method="structured",
            subject=f"{rng.choice(SUBJECTS)} {operation} v{rng.randrange(200)}",
            operation=operation,
            baseline=rng.choice(BASELINES) if is_speedup else None,
            dtype=rng.choice(["bf16", "bf16", "fp16", "fp8", "fp32", None]),
            measured_on=f"{rng.randint(2022, 2026)}-{rng.randint(1, 12):02}-01",
            **parse_gpu(rng.choice(GPUS)).fields(),
        )
        for _ in range(
            min(rng.choice([1] * 20 + [10] * 20 + [100] * 8 + [1000] * 2), count - made)
        ):
            made += 1
            shape = {"M": rng.randrange(1, 1025) * 16, "N": 2 ** rng.randint(6, 14)}
            shape["K"] = 2 ** rng.randint(6, 14)
            number = round(rng.lognormvariate(0.2, 0.4 if is_speedup else 2), 4)
            yield Figure(series, str(made), number, shape, line=made)


def made_up_index(path: Path, claims: int) -> Path:
    """The same claims every time, stored and audited as usual. An existing file is kept."""
    if path.exists():
        return path
    os.environ["KERNELINDEX_STARTER"] = "0"
    with open_store(path) as store:
        for number, start in enumerate(range(0, claims, DOCUMENT_CLAIMS)):
            origin = Origin(
                document=f"example.org/{number}.csv",
                source=f"source-{number % 40}",
                kind="repository" if number % 5 == 0 else "leaderboard",
                url=f"https://example.org/{number}.csv",
            )
            count = min(DOCUMENT_CLAIMS, claims - start)
            store.ingest(Snapshot(origin, b""), made_up_figures(random.Random(number), count))
        finish_indexing(store)
    return path
