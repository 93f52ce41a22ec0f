"""A mutation fuzzer for the parsers of numbers, units and sentences.

    python -m tests.fuzz.quantities --seconds 600 [--seed N]

It prints each input that raises, breaks an invariant or is slow, and exits 1 if there was one.
"""

import argparse
import math
import random
import sys
import time
import traceback

from kernelindex.model.units import base_scale, parse_unit
from kernelindex.readers.formats.document import Place, Text
from kernelindex.readers.lexicon.quantities import find_quantities, find_unit
from kernelindex.readers.lexicon.scope import Scope
from kernelindex.readers.prose.reader import MAX_QUOTE, read_prose

SEEDS = [
    "Tiled is up to 2.5x faster than cuBLAS on 8xH100 (M=N=K=4096, bf16).",
    "Latency fell from 1,204.5 ± 3 µs to ~980 µs (-18.6%), and memory by 30-40%.",
    "It sustains 1.2M tokens per second, 3.1 TB/s and 640 dense FP8 TFLOP/s, or 71% of peak.",
    "It beats Alpha, Beta and Gamma by 1.1×, 2× and a factor of 3 to 4, respectively.",
    "It looked like 2.4 times the throughput of Alpha. It was 1.3x, within 5% of rocBLAS.",
    "Leaderboard ranks as of 3 May 2026: softmax 2nd of 40 (1st in April), rank 5/163 on A100.",
    "与 Alpha 相比，吞吐提升了 30% 以上，延迟从 12 毫秒降低到 8 毫秒，达到 cuBLAS 性能的 95%。",
    "Speed (tok/s): 10.5 (old) → 20 → 1e3",
    "GiB/s",
    "k tokens/sec/GPU",
    "ms per token",
]
PIECES = [
    *"0123456789.,-–~±%×x/()=:; \n\0ſİK٣²\ud800",
    *("0.0", "100%", "1e99", "1e-99", "9" * 18),
    *(" to ", " and ", " by ", " of ", " vs. ", "slower", "less", "倍"),
]
SLOW_SECONDS = 1.0
MAX_LENGTH = 2000


def check(text):
    """Raises if a parser does, or gives something that no caller could use."""
    position = 0
    for quantity in find_quantities(text, bare=True):
        assert position <= quantity.start < quantity.end <= len(text)
        assert 0 <= quantity.number < (quantity.high or math.inf)
        assert quantity.unit is None or parse_unit(quantity.unit)
        position = quantity.end
    named = find_unit(text)
    assert named is None or parse_unit(named)
    for written in (text, *text.split()):
        unit = parse_unit(written)
        assert unit is None or 0 < unit.factor < math.inf
        base_scale("latency", written)
    for figure in read_prose(Text(text, ((0, Place(1)),)), Scope()):
        assert figure.value is None or 0 < figure.value < math.inf
        assert figure.value_high is None or figure.value <= figure.value_high < math.inf
        assert len(figure.quote) <= MAX_QUOTE + 2


def mutated(text, chance):
    for _ in range(chance.randint(1, 6)):
        start = chance.randint(0, len(text))
        end = min(start + chance.choice((0, 0, 1, 3, 12)), len(text))
        other = chance.choice(SEEDS)
        cut = chance.randrange(len(other))
        choices = (
            "",
            chance.choice(PIECES),
            other[cut : cut + chance.randint(1, 30)],
            text[start:end] * chance.randint(2, 40),
            text[start:end].swapcase(),
        )
        text = text[:start] + chance.choice(choices) + text[end:]
    return text[:MAX_LENGTH]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, deadline = random.Random(options.seed), time.monotonic() + options.seconds
    text, runs, faults = "", 0, set()
    for seed in SEEDS:
        check(seed)
    while time.monotonic() < deadline:
        text = mutated(text if chance.random() < 0.6 else chance.choice(SEEDS), chance)
        runs, started = runs + 1, time.process_time()
        try:
            check(text)
            assert time.process_time() - started < SLOW_SECONDS
        except Exception as error:  # noqa: BLE001 - any exception is a finding
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (frame.filename, frame.lineno) not in faults:
                faults.add((frame.filename, frame.lineno))
                print(f"{error!r} at {frame.name}: {frame.line}\n  {text!r}", flush=True)
    print(f"{runs} inputs, {len(faults)} faults, {time.process_time():.0f} s of CPU")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
