import random

import pytest

from kernelindex.rerun.runtime.case import Claimed
from kernelindex.rerun.runtime.estimate import Estimate, bootstrap, outcome_of


def test_the_interval_covers_the_truth_about_as_often_as_it_says():
    chance = random.Random(1)
    runs = [bootstrap([2 * chance.lognormvariate(0, 0.1) for _ in range(5)]) for _ in range(150)]
    assert 0.9 <= sum(run.low <= 2 <= run.high for run in runs) / len(runs) < 1


@pytest.mark.parametrize(
    ("claimed", "low", "high", "outcome"),
    [
        (Claimed("speedup", 2), 1.81, 1.9, "holds"),
        (Claimed("speedup", 2), 5, 6, "holds"),
        (Claimed("speedup", 2), 1.79, 2.2, "too close"),
        (Claimed("speedup", 2), 1.7, 1.79, "falls short"),
        (Claimed("speedup", 2, spread=0.2), 1.7, 1.79, "holds"),
        (Claimed("speedup", 2, spread=0.01), 1.81, 1.9, "holds"),
        (Claimed("latency", 10), 5, 10.9, "holds"),
        (Claimed("latency", 10), 10, 11.1, "too close"),
        (Claimed("latency", 10), 11.1, 12, "falls short"),
        (Claimed("flops", 100), 80, 89, "falls short"),
        (Claimed("speedup", None), 1, 2, None),
    ],
)
def test_the_whole_interval_must_be_on_one_side(claimed, low, high, outcome):
    assert outcome_of(Estimate((low + high) / 2, low, high), claimed) == outcome
