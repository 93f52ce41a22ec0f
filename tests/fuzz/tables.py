"""Fuzz the grid, table and tool readers by mutating the sample files.

    python -m tests.fuzz.tables [SECONDS] [SEED]

A finding is an exception other than InputError, a fault that only the registry's last net
caught, a figure that is not a finite number, a draft that is not TOML, or a slow read.
"""

import math
import random
import sys
import time
import tomllib
import traceback
from collections import Counter

from kernelindex.model.assemble import assemble_claims
from kernelindex.model.errors import InputError
from kernelindex.readers.registry import choose_reader
from kernelindex.readers.tables.files import draft_mapping
from tests.readers.formats.test_binary_tables import as_parquet, as_workbook
from tests.support import ROOT, snapshot_of

SLOW_SECONDS = 2
PIECES = [
    *(piece.encode() for piece in ',;\t|"\n\r{}[]:#% -_/±µ'),
    *(b"\x00", b"\x1b[1m", b"\xff\xfe", b"\xe9", b"```", b"\n\n", b'""', b"null", b"true", b"{}"),
    *(b"0", b"-1", b"1e999", b"1e-320", b"nan", b"1,234", b"1.234", b"9" * 400, b"64x64", b"2^6"),
    *(b"_ms", b" (GB/s)", b"speedup", b"unit", b"metric", b"baseline", b"gpu", b"std", b"shape"),
    *(b"M=1 m=2", b"01/02/2026", b"Total", b"12 ms", b"\\ud800", b" " * 3000, b"1 " * 1500),
]
HINTS = [{}, {}, {}, {"unit": "ms"}, {"unit": "x"}, {"baseline": "torch"}, {"gpu": "H100"}]


def seeds():
    files = sorted((ROOT / "tests/readers").glob("t*/samples/*"))
    rows = [["kernel", "M", "ms"], ["torch", 8, 1.5], ["tiled", 8, 0.5]]
    return [
        *((path.name, path.read_bytes()) for path in files),
        ("across.csv", b",1024,2048\ntorch (ms),2.5,8.5\ntiled (ms),1.5,4\n"),
        (
            "rows.csv",
            b"kernel;shape;metric;value;unit\ntorch;(2, 8);time;1,5;ms\nb;M=2;bw;3;GB/s\n",
        ),
        ("keyed.json", b'{"torch": {"64": {"ms": 1.5}}, "b": {"size": [1, 2], "ms": [3, 4]}}'),
        ("table.parquet", as_parquet(kernel=["torch", "tiled"], ms=[1.5, 0.5])),
        ("book.xlsx", as_workbook(one=rows)),
    ]


def mutated(data, draw):
    for _ in range(draw.randint(1, 5)):
        start = draw.randrange(len(data) + 1)
        end = min(start + draw.choice((0, 0, 1, 3, 10, 40)), len(data))
        source = draw.randrange(len(data) + 1)
        copied = data[source : source + draw.choice((5, 30, 200))]
        data = data[:start] + draw.choice((b"", copied, *draw.sample(PIECES, 4))) + data[end:]
    return data


def check(name, data, hints):
    """Raise if the readers mishandle this file. The reader is run without the registry's net."""
    snapshot = snapshot_of(data, name, hints=hints)
    try:
        reader = choose_reader(snapshot, _refuse_warnings)
        for claim in assemble_claims(snapshot, reader.read(snapshot, lambda message: None)):
            assert math.isfinite(claim.figure) and math.isfinite(claim.value or 0), claim
            claim.model_dump_json()
        if reader.name == "table":
            tomllib.loads(draft_mapping(snapshot))
    except InputError as error:
        assert name in str(error), error


def _refuse_warnings(message):
    raise AssertionError(message)


def cases(seed):
    draw, files = random.Random(seed), seeds()
    while True:
        name, data = draw.choice(files)
        yield name, mutated(data, draw), draw.choice(HINTS)


def main(seconds=600, seed=0):
    findings = Counter()
    started = time.monotonic()
    for tried, (name, data, hints) in enumerate(cases(seed), 1):
        before = time.process_time()
        try:
            check(name, data, hints)
            assert tried < 20 or time.process_time() - before < SLOW_SECONDS, "slow"
        except Exception as error:  # noqa: BLE001 - any exception is a finding
            frame = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{type(error).__name__} at {frame.filename}:{frame.lineno} ({name})"
            findings[kind] += 1
            if findings[kind] == 1:
                print(kind, str(error)[:200], hints, repr(data[:1500]), sep="\n  ", flush=True)
        if time.monotonic() - started > seconds:
            spent = f"{seconds} s ({time.process_time():.0f} s of CPU)"
            print(f"{tried:,} files in {spent}; {len(findings)} kinds of finding")
            return bool(findings)
    return False


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
