"""Ids are cited, so they are pinned here, and they move only when their meaning does."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.readers.documents.prose import candidates
from kernelindex.readers.documents.words import Words
from tests.readers.boards import test_damaged_json, test_liger, test_mapped_formats, test_mlperf
from tests.support import claims_in

PROSE = "# Tiled\n\n## On H100\n\nOur gemm is 30% faster than cuBLAS. Our softmax takes 5 ms.\n"
ROWS = [("kernel", "block", "time_ms"), ("fused", 128, 1.0), ("torch", 128, 2.0)]
TOOLS = Path(__file__).parent / "tools" / "samples"


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def as_markdown(rows):
    lines = [" | ".join(map(str, row)) for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
    return "## Timings\n\n" + "".join(f"| {line} |\n" for line in lines).replace("_ms", " (ms)")


def as_json(rows):
    return json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]])


FORMS = {"a.csv": as_csv, "a.md": as_markdown, "a.json": as_json}
SAMPLES = {
    "prose": ("a.md", PROSE),
    **{f"table {path}": (path, form(ROWS)) for path, form in FORMS.items()},
    "mapped": ("a.csv", test_mapped_formats.AITER + "gfx942,304,1,64,32,0,5.5,k,1,0.0\n"),
    "liger": ("a.csv", test_liger.table({}, test_liger.TORCH)),
    "loadgen": (test_mlperf.LOG_PATH, test_mlperf.LOG),
    **{name: ("a.json", json.dumps(value)) for name, value in test_damaged_json.SAMPLES.items()},
    **{path.name: (path.name, path.read_bytes()) for path in sorted(TOOLS.iterdir())},
}
# The first and last claim of each. Changing one breaks citations.
PINNED = {}


def ids(text, path="a.md"):
    return {claim.id: claim for claim in claims_in(text, path)}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_family_of_readers_keeps_its_ids(name):
    path, data = SAMPLES[name]
    found = list(ids(data, path))
    assert f"{found[0]} {found[-1]}" == PINNED[name]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("30% faster", "30x faster"),
        ("30% faster", "30% slower"),
        ("5 ms", "5 s"),
        ("than cuBLAS", "than CUTLASS"),
        ("softmax", "softmax at batch size 8"),
    ],
)
def test_an_edit_that_changes_a_meaning_moves_that_id_alone(before, after):
    old, new = ids(PROSE), ids(PROSE.replace(before, after))
    assert (len(old), len(new), len(old.keys() & new.keys())) == (2, 2, 1)


@pytest.mark.parametrize(
    "section",
    ["## {gpu}\n\n{text}\n", "## Results\n\n**{gpu}**\n\n{text}\n", "On {gpu}:\n\n- {text}\n"],
)
@pytest.mark.parametrize("text", ["Our gemm is 2x faster than cuBLAS.", "\n" + as_markdown(ROWS)[12:]])
def test_the_same_words_about_another_gpu_take_no_id(section, text):
    h100, a100 = (section.format(gpu=gpu, text=text) + "\n" for gpu in ("H100", "A100"))
    alone = ids(h100)
    assert alone and not alone.keys() & ids(a100).keys()
    for both in (ids(a100 + h100), ids(h100 + a100)):
        assert len(both) == 2 * len(alone) and alone.keys() < both.keys()


@pytest.mark.parametrize(
    "edited",
    [
        PROSE.replace("# Tiled", "# Tiled v2: fast kernels"),
        PROSE.replace("## On H100", "## Results\n\n### 3.1 On H100"),
        PROSE.replace(" than ", "\nthan  "),
        PROSE.replace("Our gemm", "Read on. It saves 2x memory. Our gemm"),
        "\ufeff" + PROSE.replace("\n", "\r\n"),
    ],
)
def test_an_edit_beside_a_sentence_moves_no_id(edited):
    assert ids(PROSE).keys() <= ids(edited).keys()


def test_a_figure_keeps_its_id_when_another_in_its_sentence_changes():
    text = "Our gemm is {}x faster than cuBLAS and takes 5 ms on H100."
    old, new = ids(text.format(2)), ids(text.format(3))
    assert [old[key].figure for key in old.keys() & new.keys()] == [5]


def test_what_the_readers_recognise_moves_no_id(monkeypatch):
    """Here every list loses all its words, or every other number stops being a candidate."""
    text = PROSE + "It is 2x faster than CUB, uses 3x less memory and takes 4 ms.\n"
    before = {claim.figure: key for key, claim in ids(text + as_markdown(ROWS)).items()}
    found = candidates.candidates_in
    monkeypatch.setattr(
        "kernelindex.readers.documents.prose.reader.candidates_in",
        lambda *arguments: found(*arguments)[-1:],
    )
    fewer = {claim.figure: key for key, claim in ids(text).items()}
    monkeypatch.undo()
    monkeypatch.setattr(Words, "occur_in", lambda self, text: False)
    other = {claim.figure: key for key, claim in ids(text).items()}
    assert 4 in fewer and 3 not in fewer and other
    assert fewer.items() <= before.items() and other.items() <= before.items()


NAMES = st.sampled_from(["fused", "split", "torch", "tiled"])
ROW = st.tuples(NAMES, st.sampled_from([64, 128, 256]), st.sampled_from([0.5, 1.0, 2.5, 7]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(ROW, min_size=2, max_size=6, unique_by=lambda row: row[:2]), st.data())
@pytest.mark.parametrize("path", FORMS)
def test_adding_a_row_anywhere_moves_no_id(path, rows, data):
    at = data.draw(st.integers(0, len(rows) - 1))

    def timings(rows):
        claims = claims_in(FORMS[path]([ROWS[0], *rows]), path)
        return {claim.id: claim.figure for claim in claims if claim.metric == "latency"}

    before = timings(rows[:at] + rows[at + 1 :])
    assert len(before) == len(rows) - 1 and before.items() < timings(rows).items()


SECTIONS = st.builds(
    "## {}\n\nOur {} is {}x faster than PyTorch.\n\n".format,
    st.sampled_from(["H100", "A100", "MI300X", "Forward", "Backward", "Notes"]),
    st.sampled_from(["gemm", "softmax"]),
    st.sampled_from([2, 3]),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(SECTIONS, min_size=2, max_size=5, unique=True), st.data())
def test_adding_a_section_anywhere_moves_no_id(sections, data):
    at = data.draw(st.integers(0, len(sections) - 1))
    whole = list(ids("# Tiled\n\n" + "".join(sections)))
    assert list(ids("# Tiled\n\n" + "".join(sections[:at] + sections[at + 1 :]))) == (
        whole[:at] + whole[at + 1 :]
    )


@pytest.mark.parametrize("path", ["a.csv", "a.md"])
@pytest.mark.parametrize("column", [("gpu", "H100"), ("warps", 4), ("note", "tuned")])
def test_appending_a_constant_column_moves_no_id(path, column):
    wider = [(*ROWS[0], column[0]), *((*row, column[1]) for row in ROWS[1:])]
    assert list(ids(FORMS[path](wider), path)) == list(ids(FORMS[path](ROWS), path))


@pytest.mark.parametrize("path", FORMS)
def test_a_cell_is_named_by_its_labels_and_unit_but_not_by_other_results(path):
    def named(header, *row):
        claims = claims_in(FORMS[path]([header, row]), path)
        return next(claim.id for claim in claims if claim.figure == 1.5)

    header = ("kernel", "N", "torch_ms", "ours_ms")
    plain = named(header, "scan", 64, 3, 1.5)
    assert plain == named(header, "scan", 64, 4.5, 1.5)
    assert plain != named(header, "sort", 64, 3, 1.5) != named(header, "sort", 128, 3, 1.5)
    assert plain != named((*header[:3], "ours (us)"), "scan", 64, 3, 1.5)
