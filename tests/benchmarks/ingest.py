"""Ingest speed on a saved folder of sources and on a large home-made CSV.

python -m tests.benchmarks.ingest FOLDER [--beside CHECKOUT] [--runs N] [--rows N] [--transfer]

`--beside` takes turns with another checkout, run by the same Python. `--transfer` also measures
a second sync, export, import, cold searches, and sqlite-utils loading the same claims.
"""

import argparse
import filecmp
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.benchmarks.harness import KERNELINDEX, Cost, cost_of

HERE = Path(__file__).resolve().parents[2]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
COLD_QUERIES = ["", "gpu:H100 metric:speedup", "flash attention h100", "op:gemm bf16 M<=64"]
KERNELS = ["torch", "triton_matmul", "cutlass_gemm", "tiled_gemm"]
GPUS, DTYPES = ["H100", "A100", "B200", "MI300X"], ["bf16", "fp16", "fp8"]


def write_csv(path, rows, seed=11):
    """A GEMM sweep that times each kernel, torch among them, once at each setting."""
    rng, settings = random.Random(seed), {}
    while len(settings) < rows // len(KERNELS):
        sizes = 16 * rng.randint(1, 1024), 256 * rng.randint(1, 32), 256 * rng.randint(1, 32)
        settings[rng.choice(GPUS), rng.choice(DTYPES), *sizes] = None
    with path.open("w") as file:
        file.write("kernel,gpu,dtype,M,N,K,time_ms\n")
        for gpu, dtype, m, n, k in settings:
            for kernel in KERNELS:
                time_ms = 0.005 + 2 * m * n * k / rng.uniform(1e11, 3e11)
                file.write(f"{kernel},{gpu},{dtype},{m},{n},{k},{time_ms:.5f}\n")
    return path


def run_on_new_index(checkout, arguments, index):
    """The cost of a command, and how many claims it stored."""
    for file in index.parent.glob(f"{index.name}*"):
        file.unlink()
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    command = [*KERNELINDEX, *arguments, "--db", index]
    cost = cost_of(command, cwd=checkout, env=environment, **QUIET)
    with closing(sqlite3.connect(index)) as connection:
        return cost, connection.execute("SELECT count(*) FROM claim_rows").fetchone()[0]


def compare(title, arguments, checkouts, runs, work):
    """Print each checkout's median times and its highest peak of memory."""
    print(f"\n{title}, median of {runs}")
    index = work / "timed.db"
    turns = [[run_on_new_index(one, arguments, index) for one in checkouts] for _ in range(runs)]
    medians = []
    for checkout, results in zip(checkouts, zip(*turns, strict=True), strict=True):
        seconds, cpu_seconds, peaks = zip(*(cost for cost, _ in results), strict=True)
        medians.append(statistics.median(seconds))
        claims = results[0][1]
        report(checkout.name, Cost(medians[-1], statistics.median(cpu_seconds), max(peaks)), claims)
        print(f"{'':<24}{claims:,} claims; runs took {min(seconds):.1f} to {max(seconds):.1f} s")
    if medians[1:]:
        print(f"{checkouts[0].name} is {medians[1] / medians[0]:.2f} times as fast")


def report(what, cost, claims, size=None):
    print(
        f"{what:<24}{cost.seconds:5.1f} s{cost.cpu_seconds:7.1f} s of CPU{cost.peak_mb:7.0f} MB"
        f"{claims / cost.seconds:10,.0f} claims/s"
        + (f"{size / claims:7.0f} bytes/claim" if size else "")
    )


def write_records(index, output):
    with output.open("wb") as file:
        cost_of([*KERNELINDEX, "search", "--json", "--sort", "source", "--db", index], stdout=file)
    return output


def sorted_lines(path):
    subprocess.run(["sort", "-o", path, path], check=True, env={**os.environ, "LC_ALL": "C"})
    return path


def flat_rows(records, output):
    """One column a field, as someone would lay the same claims out for sqlite-utils."""
    with records.open("rb") as lines, output.open("w") as flat:
        for count, line in enumerate(lines, start=1):  # noqa: B007
            record = json.loads(line)
            flat.write(json.dumps({**record.pop("provenance"), **record}) + "\n")
    return count


def measure_transfer(folder, work):
    index, copy, plain = work / "index.db", work / "copy.db", work / "plain.db"
    sync = [*KERNELINDEX, "sync", "--from", folder, "--db", index]
    first = cost_of(sync, **QUIET)
    records = write_records(index, work / "records.jsonl")
    claims = flat_rows(records, work / "flat.jsonl")
    print(f"\n{claims:,} claims")
    report("sync", first, claims, index.stat().st_size)
    report("sync again", cost_of(sync, **QUIET), claims)
    insert = [sys.executable, "-m", "sqlite_utils", "insert", plain, "claims", work / "flat.jsonl"]
    cost = cost_of([*insert, "--nl", "--pk", "id"])
    report("sqlite-utils insert", cost, claims, plain.stat().st_size)

    export = work / "export.jsonl"
    report(
        "export", cost_of([*KERNELINDEX, "export", "-o", export, "--db", index], **QUIET), claims
    )
    report("import", cost_of([*KERNELINDEX, "import", export, "--db", copy], **QUIET), claims)
    imported = write_records(copy, work / "imported.jsonl")
    same = filecmp.cmp(sorted_lines(records), sorted_lines(imported), shallow=False)
    print(f"imported records are {'identical' if same else 'DIFFERENT'}")

    for query in COLD_QUERIES:
        times = [cost_of([*KERNELINDEX, "search", query, "--db", index], **QUIET) for _ in range(7)]
        print(f"cold search {query!r:<28}{statistics.median(t.seconds for t in times):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--transfer", action="store_true")
    options = parser.parse_args()
    os.environ["KERNELINDEX_STARTER"] = "0"
    folder = options.folder.resolve()
    checkouts = [HERE, options.beside.resolve()] if options.beside else [HERE]
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        table = write_csv(work / "results.csv", options.rows)
        for title, arguments in (
            (f"sync --from {folder.name}", ["sync", "--from", folder]),
            (f"ingest of a {options.rows:,}-row CSV", ["ingest", table]),
        ):
            compare(title, arguments, checkouts, options.runs, work)
        if options.transfer:
            measure_transfer(folder, work)


if __name__ == "__main__":
    main()
