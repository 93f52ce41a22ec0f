"""Numbers that look like results and are not, each beside one that is."""

import pytest

from tests.support import claims_in


def read(text, **options):
    return claims_in(text, "README.md", **options)


@pytest.mark.parametrize(
    ("sentence", "values"),
    [
        ("Decoding runs on two RTX 3090s with a latency of 0.4s.", [0.4]),
        ("The job finishes on two 4090s in 75s.", [75]),
        ("The job finishes in 4090s.", [4090]),
        ("The sweep takes 4 min 10 sec.", [250]),
        ("The sweep takes 2 hours and 5 minutes.", [7500]),
        ("推理耗时 1 分 30 秒。", [90]),
        ("Index a day of audio in less than 40 seconds.", [40]),
        ("The recording is played at 3x speed.", []),
        ("The demo shown at the meetup is 3x faster.", [3]),
        ("The H100 has 3x higher BF16 performance than the A100.", []),
        ("It is a large part, with 1.8x the HBM capacity of an H100.", []),
        ("The H100 has 3x higher decode throughput than the A100.", [3]),
        ("Tiler has 3x higher BF16 performance than cuBLAS.", [3]),
        ("Memory use is capped at 12GB.", []),
        ("The prefix cache occupies 300 MB.", [3e8]),
    ],
)
def test_only_results_are_read(sentence, values):
    assert [claim.value for claim in read(sentence)] == pytest.approx(values)


@pytest.mark.parametrize(
    ("sentence", "gpus"),
    [
        (
            "The MI300X gives 90% of the speed of the H200 and 70% of the speed of the B200.",
            ["MI300X", "MI300X"],
        ),
        ("It reaches 70% of the throughput of an H100.", [None]),
        ("It reaches 70% of the peak throughput of an H100.", ["H100"]),
    ],
)
def test_a_gpu_that_is_the_baseline_is_not_where_it_ran(sentence, gpus):
    assert [claim.gpu for claim in read(sentence)] == gpus


def test_another_processor_keeps_to_its_own_figure():
    claims = read("It is 3x faster on NVIDIA cards and 2x faster on Apple Silicon.")
    assert [claim.context.get("device") for claim in claims] == [None, "other"]


@pytest.mark.parametrize(("place", "device"), [("a Jetson Orin", "other"), ("the CPU", "cpu")])
def test_the_gpu_option_does_not_reach_other_processors(place, device):
    text = f"It takes 9 ms on {place}.\n\n# Next\n\nIt takes 2 ms."
    elsewhere, unplaced = read(text, hints={"gpu": "H100"})
    assert (elsewhere.gpu, elsewhere.context["device"]) == (None, device)
    assert unplaced.gpu == "H100"
