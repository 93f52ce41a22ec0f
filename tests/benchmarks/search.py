"""The speed of /search.json, on made-up claims beside stock Datasette, or on an index of yours.

python -m tests.benchmarks.search CLAIMS WORK_FOLDER [--ours-only]
python -m tests.benchmarks.search --db INDEX
"""

import os
import re
import socket
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import parse_qsl

import httpx

from tests.benchmarks.harness import KERNELINDEX, made_up_index

FACETS = [
    *("gpu", "vendor", "arch", "operation", "dtype", "metric", "baseline", "source"),
    *("source_kind", "verdict", "flags", "year"),
]
# Each query in our language, and as Datasette's table filters.
QUERIES = {
    "": "",
    "gpu:H100": "gpu=H100",
    "gpu:H100 metric:speedup": "gpu=H100&metric=speedup",
    "op:gemm dtype:bf16": "operation=gemm&dtype=bf16",
    "vendor:AMD op:gemm dtype:bf16 M<=64": "vendor=AMD&operation=gemm&dtype=bf16&M__lte=64",
    "speedup:>2": "metric=speedup&value__gt=2",
    "latency:<50us": "metric=latency&value__lt=0.00005",
    "M=4096 K>=1024": "M=4096&K__gte=1024",
    "K>=1024": "K__gte=1024",
    "since:2026-01": "date__gte=2026-01",
    "tiled": "_search=tiled",
    "fused gpu:B200,MI300X": "_search=fused&gpu__in=B200,MI300X",
    "source:source-7": "source=source-7",
    "-gpu:H100 op:attention": "gpu__not=H100&operation=attention",
}
# These have no counterpart in Datasette. Other parameters of /search.json follow an ampersand.
FURTHER_QUERIES = [
    *("latency:10us..1ms", "gpu:H100 op:gemm latency:<50us", "M=4096 N=4096 K=4096"),
    *("batch>=8 seq_len=1024..8192", "heads=32 head_dim=128 latency:<1ms", "M<=16 OR batch=1"),
    *("metric:latency&sort=highest", "&sort=newest", "&sort=source", "latency:<50us&sort=highest"),
    *("K>=1024&sort=lowest", "op:gemm&view=sweeps", "K>=1024&view=sweeps&sort=highest"),
    # These find nothing, so each reply holds advice: nearest shapes, and terms to drop.
    *("M=4100", "M=4100 N=4096 K=4096", "gpu:H100 op:gemm M=4100 K=4100", "latency:>10000s"),
    *("batch=7 seq_len=1000", "latency:<50us M=4100", "K>=1024 gpu:H1000", "nosuchword"),
    "head_dim=100",
]
OUR_ROUNDS, STOCK_ROUNDS = 15, 2


def flat_copy(index, path):
    if path.exists():
        return path
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("ATTACH ? AS ours", (str(index),))
        axes = ", ".join(f"CAST(json_extract(shape, '$.{a}') AS INTEGER) AS {a}" for a in "MNK")
        connection.execute(
            f"CREATE TABLE flat AS SELECT *, substr(date, 1, 4) AS year, {axes} FROM ours.claims"
        )
        for column in (*FACETS, "value", "date", *"MNK"):
            connection.execute(f"CREATE INDEX by_{column} ON flat ({column})")
        connection.executescript(
            'CREATE VIRTUAL TABLE flat_fts USING FTS5 (subject, content="flat");'
            "INSERT INTO flat_fts (flat_fts) VALUES ('rebuild'); ANALYZE main"
        )
    return path


@contextmanager
def serving(command, first_page):
    """A client, the server's process id, and the seconds until it first answered."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    start = time.perf_counter()
    command = [*map(str, command), "--port", str(port)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600) as client:
            for _ in range(2400):
                try:
                    client.get(first_page).raise_for_status()
                    break
                except httpx.ConnectError:
                    time.sleep(0.05)
            yield client, server.pid, time.perf_counter() - start
    finally:
        server.terminate()
        server.wait()


def timed(client, url, params=None):
    start = time.perf_counter()
    reply = client.get(url, params=params).raise_for_status()
    return (time.perf_counter() - start) * 1000, reply.json()


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_ours(index):
    """Each query's times in milliseconds, its count, and the server's mean CPU time for it."""
    times = {query: [] for query in (*QUERIES, *FURTHER_QUERIES)}
    totals, cpu = {}, dict.fromkeys(times, 0)
    with serving([*KERNELINDEX, "serve", "--db", index], "/search.json") as (client, pid, start):
        start_cpu = cpu_seconds(pid)
        for _ in range(OUR_ROUNDS):  # the server keeps no results between requests
            for query in times:
                before = cpu_seconds(pid)
                milliseconds, reply = timed(client, "/search.json", parse_qsl(f"q={query}"))
                cpu[query] += (cpu_seconds(pid) - before) * 1000 / OUR_ROUNDS
                times[query].append(milliseconds)
                totals[query] = reply["total"]
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    every = [one for each in times.values() for one in each]
    cuts = statistics.quantiles(every, n=100)
    print(f"{totals['']:,} claims, {index.stat().st_size / totals['']:.0f} bytes each")
    print(f"median {cuts[49]:.0f} ms, p95 {cuts[94]:.0f} ms, slowest {max(every):.0f} ms")
    print(f"first answer after {start:.1f} s ({start_cpu:.1f} s of CPU),", end=" ")
    print(f"peak memory {int(peak[1]) / 1024:.0f} MB")
    return times, totals, cpu


def measure_stock(flat, totals):
    command = [sys.executable, "-m", "datasette", flat, "--setting", "suggest_facets", "off"]
    for setting in ("sql_time_limit_ms", "facet_time_limit_ms"):
        command += ["--setting", setting, "600000"]
    facets = "&".join(f"_facet={facet}" for facet in FACETS)
    times = {}
    with serving(command, "/-/versions.json") as (client, _, _):
        for query, filters in QUERIES.items():
            url = f"/{flat.stem}/flat.json?_size=20&{facets}&{filters}"
            runs = [timed(client, url) for _ in range(STOCK_ROUNDS)]
            times[query] = min(milliseconds for milliseconds, _ in runs)
            count = runs[0][1]["filtered_table_rows_count"]
            assert count == totals[query], (query, count, totals[query])
    return times


def main(index, flat=None):
    """`flat` is where to keep the copy that stock Datasette serves, if it is to be measured."""
    times, totals, cpu = measure_ours(index)
    medians = {query: statistics.median(each) for query, each in times.items()}
    stock = measure_stock(flat_copy(index, flat), totals) if flat else {}
    print(f"{'milliseconds':<40}{'claims':>12}{'median':>8}{'first':>8}{'CPU':>8}{'stock':>8}")
    for query, each in times.items():
        against = f"{stock[query]:8.0f}" if query in stock else ""
        ours = f"{medians[query]:8.0f}{each[0]:8.0f}{cpu[query]:8.0f}"
        print(f"{query!r:<40}{totals[query]:>12,}{ours}{against}")
    if stock:
        gain = statistics.geometric_mean(stock[query] / medians[query] for query in stock)
        print(f"{gain:.1f} times as fast as stock Datasette (geometric mean)")


if __name__ == "__main__":
    if sys.argv[1] == "--db":
        main(Path(sys.argv[2]))
    else:
        claims, work = int(sys.argv[1]), Path(sys.argv[2])
        work.mkdir(parents=True, exist_ok=True)
        flat = None if "--ours-only" in sys.argv else work / f"flat{claims}.db"
        main(made_up_index(work / f"index{claims}.db", claims), flat)
