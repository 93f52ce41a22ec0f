"""The same file met again: edited, moved, on another branch, or in someone else's export."""

import subprocess

import pytest

from tests.support import Session, records

HEADER = "implementation,operation,gpu,dtype,M,N,K,latency_us\n"
MARCH = "2026-03-31"


def results(path, mine, cublas, gpu="H100"):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = {"mine": mine, "cublas": cublas}.items()
    path.write_text(
        HEADER + "".join(f"{name},gemm,{gpu},bf16,32,64,64,{us}\n" for name, us in rows)
    )
    return path


@pytest.fixture
def mine(tmp_path):
    return Session(tmp_path / "mine.db")


@pytest.fixture
def theirs(tmp_path):
    return Session(tmp_path / "theirs.db")


def test_an_unchanged_figure_moved_to_another_gpu_is_another_claim(mine, tmp_path):
    page = tmp_path / "README.md"
    for gpu in ("H100", "A100"):
        page.write_text(f"# Tiled\nMeasured on {gpu}.\n## Softmax\nIt is 3x faster than PyTorch.\n")
        mine("ingest", page)
        if gpu == "H100":
            mine.backdate()
    (now,), (then,) = mine.found("gpu:A100"), mine.found("gpu:H100", "--as-of", MARCH)
    (cited,) = mine.found(f"id:{then['id']}")
    assert (cited["gpu"], cited["status"], now["status"]) == ("H100", "superseded", "current")
    assert records(mine("check", cited["id"], "--json"))[0]["today"] == "changed"


def test_a_later_retraction_and_a_later_reading_are_undone_for_an_earlier_day(mine, tmp_path):
    page, table = tmp_path / "post.md", results(tmp_path / "r.csv", 14, 30)
    page.write_text("The kernel is 2.1x faster than cuBLAS.\n")
    mine("ingest", page, table)
    mine.backdate()
    before = mine.found("", "--sort", "source")
    page.write_text("~~The kernel is 2.1x faster than cuBLAS.~~\n")
    mine("ingest", page, table, "--baseline", "mine")
    assert mine.figures("status:retracted") == [2.1]
    then = mine.found("status:current", "--sort", "source", "--as-of", MARCH)
    assert [{**claim, "flags": []} for claim in then] == [
        {**claim, "flags": []} for claim in before
    ]


def test_filters_on_an_earlier_day_see_only_the_edits_made_by_then(mine, tmp_path):
    mine("ingest", results(tmp_path / "r.csv", 14, 30))
    (claim,) = mine.found("latency:14us")
    mine("correct", claim["id"], "figure=15", "dtype=fp16")
    mine.backdate()
    mine("correct", claim["id"], "gpu=A100", "figure=16")
    assert mine.figures("gpu:H100 dtype:fp16 latency:15us", "--as-of", MARCH) == [15]
    assert mine.figures("gpu:A100", "--as-of", MARCH) == []


def test_what_a_clone_holds_now_is_current_after_a_squash_or_a_switch(mine, tmp_path):
    clone = tmp_path / "clone"

    def git(*arguments):
        identity = ["-c", "user.name=Example", "-c", "user.email=a@example.org"]
        subprocess.run(["git", "-C", clone, *identity, *arguments], check=True, capture_output=True)

    def commit(microseconds):
        results(clone / "r.csv", microseconds, 30)
        git("add", ".")
        git("commit", "-m", "Measure")

    def current():
        mine("ingest", clone)
        return mine.figures()

    clone.mkdir()
    git("init", "-b", "main")
    for microseconds in (2, 5, 9):
        commit(microseconds)
    assert current() == [9, 30]
    git("reset", "--soft", "HEAD~2")
    commit(3)
    assert current() == [3, 30]
    git("switch", "-c", "faster")
    commit(1)
    assert current() == [1, 3, 30]
    git("switch", "main")
    assert current() == current() == [3, 30]


def test_a_moved_file_keeps_its_claims(mine, tmp_path):
    mine("ingest", results(tmp_path / "a" / "r.csv", 14, 30))
    (tmp_path / "a").rename(tmp_path / "b")
    mine("ingest", tmp_path / "b")
    assert {claim["provenance"]["path"] for claim in mine.found()} == {
        str(tmp_path / "b" / "r.csv")
    }
    mine("ingest", results(tmp_path / "b" / "r.csv", 12, 30))
    assert mine.figures() == [12, 30]


def test_files_of_one_name_keep_their_own_claims_in_any_order(mine, theirs, tmp_path):
    one, two = results(tmp_path / "1" / "r.csv", 14, 30), results(tmp_path / "2" / "r.csv", 15, 30)
    mine("ingest", one, two)
    theirs("ingest", two, one)
    assert mine.figures() == [14, 15, 30, 30]
    assert mine.found("latency:15us")[0]["id"] == theirs.found("latency:15us")[0]["id"]
    assert {check["today"] for check in records(mine("check", "--query", "", "--json"))} == {
        "unchanged"
    }
    theirs.send_to(mine)
    assert set(mine.figures()) == {14, 15, 30}
    mine("ingest", results(one, 14, 50))
    assert set(mine.figures()) == {14, 15, 30, 50}


@pytest.mark.parametrize("their_folder", ["run", "other"])
def test_someone_elses_file_of_the_same_name_takes_nothing_from_mine(
    mine, theirs, tmp_path, their_folder
):
    theirs("ingest", results(tmp_path / their_folder / "r.csv", 20, 30))
    theirs("correct", theirs.found("latency:30us")[0]["id"], "subject=theirs")
    mine("ingest", results(tmp_path / "run" / "r.csv", 14, 30))
    assert "Added 3 claims" in theirs.send_to(mine).stderr
    assert "Added 0 claims." in theirs.send_to(mine).stderr
    assert (mine.figures(), mine.figures("subject:theirs")) == ([14, 20, 30, 30], [30])
    mine("ingest", results(tmp_path / "run" / "r.csv", 14, 50))
    assert mine.figures() == [14, 20, 30, 50]


def test_an_imported_edit_says_whose_it_is_and_leaves_the_past_alone(mine, theirs, tmp_path):
    for session in (mine, theirs):
        session("ingest", results(tmp_path / "r.csv", 14, 30))
    claim_id = theirs.found("latency:14us")[0]["id"]
    theirs("correct", claim_id, "figure=99")
    for session in (mine, theirs):
        session.backdate()
    theirs.send_to(mine)
    assert (mine.figures(), mine.figures("metric:latency", "--as-of", MARCH)) == (
        [30, 99],
        [14, 30],
    )
    assert "Edited by Example Lab" in mine("cite", claim_id, "--format", "ris").stdout


def test_a_better_reading_travels_with_the_next_export(mine, theirs, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("kernel,N,latency\ntiled,64,10\n")
    for options in (["--unit", "ms"], ["--unit", "us", "--gpu", "H100"]):
        theirs("ingest", table, *options)
        theirs.send_to(mine)
    assert [(claim["unit"], claim["gpu"]) for claim in mine.found("status:current")] == [
        ("us", "H100")
    ]


@pytest.mark.parametrize(
    ("sentence", "figure", "value"),
    [("2x slower", 4, 0.25), ("30% faster", 31, 1.31), ("2x faster", 3, 3)],
)
def test_a_corrected_figure_keeps_its_sense(mine, tmp_path, sentence, figure, value):
    (tmp_path / "a.md").write_text(f"The scan kernel is {sentence} than CUB on H100.\n")
    mine("ingest", tmp_path / "a.md")
    (claim,) = records(mine("correct", mine.found()[0]["id"], f"figure={figure}", "--json"))
    assert claim["value"] == pytest.approx(value)


def test_a_derived_speedup_follows_edits_to_its_timings(mine, tmp_path):
    mine("ingest", results(tmp_path / "r.csv", 1.5, 30))
    timing = mine.found("latency:1.5us")[0]["id"]
    mine("correct", timing, "figure=15", "gpu=A100")
    (speedup,) = mine.found("metric:speedup")
    assert (speedup["value"], speedup["gpu"]) == (2, "A100")
    mine("hide", timing)
    assert mine.figures("") == [30]
    mine("hide", "--undo", timing)
    assert mine.figures("") == [2, 15, 30]
