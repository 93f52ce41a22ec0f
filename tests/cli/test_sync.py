import hashlib
import json

import pytest

from kernelindex.cli.progress import ProgressBar
from kernelindex.sources.catalog import load_catalog
from tests.readers.boards.test_gpumode import RUN
from tests.readers.boards.test_kernelbench import PATH, TIMINGS
from tests.sources.pull.upstream import PIN, Upstream, divert_git, entry_file, refuse
from tests.support import records, run

CUDA_L2 = "mnk,torch.matmul,cuBLAS-max\n8_8_8,1.5,0.9\n"


@pytest.fixture
def upstream(monkeypatch):
    upstream = Upstream()
    monkeypatch.setattr("kernelindex.sources.http.Fetcher", upstream.fetcher)
    for place, rows in zip(load_catalog()["kernelbench"].github, (4096, 16), strict=True):
        files = {PATH: json.dumps(TIMINGS), "KernelBench/level1/7_Softmax.py": f"rows = {rows}"}
        upstream.commit(files, place.commit, place.repo)
    with divert_git():
        yield upstream


def claims(*options):
    return sorted(records(run("search", "", "--json", *options)), key=lambda claim: claim["id"])


def write_folder(folder, *entries, manifest="boards/manifest.json"):
    """Entries hold their file's `text`; names are from the top of the folder."""
    listed = []
    for number, entry in enumerate(entries):
        file = folder / f"boards/{number}.data"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(entry["text"])
        sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
        listed.append({"file": f"boards/{number}.data", "sha256": sha256, "commit": PIN} | entry)
    (folder / manifest).write_text(json.dumps(listed))
    return folder


KNOWN = {
    "text": CUDA_L2,
    "repo": "deepreinforce-ai/CUDA-L2",
    "path": "eval_results/cuda_l2_h100_F32F16F16F32_speedup_offline.csv",
}


@pytest.mark.parametrize("already_synced", [False, True])
def test_a_saved_folder_reads_back_to_the_same_claims(upstream, tmp_path, already_synced):
    if already_synced:
        run("sync", "kernelbench")
    assert run("sync", "kernelbench", "--save", tmp_path / "saved").exit_code == 0
    upstream.answer = refuse
    result = run("sync", "--from", tmp_path / "saved", "--db", tmp_path / "other.db")
    assert "kernelbench: 2 documents, 2 claims added" in result.stdout
    here, there = claims(), claims("--db", tmp_path / "other.db")
    for claim in (*here, *there):
        del claim["provenance"]["retrieved_at"]
    assert here == there
    assert len({claim["workload"] for claim in there if "sha256" in claim["workload"]}) == 2


def test_saving_again_adds_to_the_folder(upstream, tmp_path):
    upstream.commit({"results/a.csv": "kernel,ms\ntiled,2\n"})
    for source in ("kernelbench", entry_file(tmp_path), "kernelbench"):
        run("sync", source, "--save", tmp_path / "saved")
    assert len(json.loads((tmp_path / "saved/manifest.json").read_text())) == 3
    only_lab = run("sync", "lab", "--from", tmp_path / "saved", "--db", tmp_path / "b.db", "--json")
    assert [(line["source"], line["added"]) for line in records(only_lab)] == [("lab", 1)]


def test_a_known_file_gets_its_entrys_credit_and_an_unreadable_stranger_is_skipped(tmp_path):
    stranger = {"text": "size,mine,theirs\n1,2.5,3.5\n2,4.5,5.5\n", "repo": "a/b", "path": "c.csv"}
    folder = write_folder(tmp_path / "corpus", KNOWN, stranger)
    result = run("sync", "--from", folder)
    assert result.exit_code == 0
    assert "Skipped c.csv" in result.stderr
    where = claims()[0]["provenance"]
    assert (where["source"], where["license"]) == ("cuda-l2", "MIT")
    assert where["url"] == f"https://github.com/{KNOWN['repo']}/blob/{PIN}/{KNOWN['path']}#L2"
    assert "nothing new" in run("sync", "--from", folder / "boards").stdout


def test_an_excerpt_links_to_its_bytes_and_credits_its_source(tmp_path):
    excerpt = {
        "text": json.dumps({"rows": [{"row": RUN}]}),
        "format": "gpumode-hf-rows",
        "repo": "example/fixtures",
        "path": "page.json",
        "origin": "one row of the KernelBot dataset",
    }
    run("sync", "--from", write_folder(tmp_path, excerpt))
    claim = claims()[0]
    assert claim["provenance"]["url"].startswith("https://github.com/example/fixtures/blob/")
    assert claim["context"]["excerpt_of"] == excerpt["origin"]
    assert "GPU Mode" in run("cite", claim["id"], "--format", "bibtex").stdout


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"sha256": "0" * 64}, "hash is not the one"),
        ({"file": "boards/absent.csv"}, "absent.csv, which is not in"),
        ({"file": "../outside.csv"}, "outside.csv, which is not in"),
        ({"sha256": None}, "1.sha256"),
        ({"commit": None}, "give the repo, commit and path"),
    ],
)
def test_a_damaged_folder_changes_nothing(tmp_path, fault, complaint):
    (tmp_path / "outside.csv").write_text(CUDA_L2)
    result = run("sync", "--from", write_folder(tmp_path / "corpus", KNOWN, KNOWN | fault))
    assert result.exit_code == 2
    assert complaint in result.stderr
    assert claims() == []


def test_a_folder_needs_a_manifest_and_another_tools_is_not_overwritten(tmp_path, upstream):
    assert "holds no manifest.json" in run("sync", "--from", tmp_path).stderr
    folder = write_folder(tmp_path / "theirs", KNOWN, manifest="manifest.json")
    assert "Save to another folder" in run("sync", "kernelbench", "--save", folder).stderr


def test_the_exit_status_tells_some_failures_from_all(upstream):
    some = run("sync", "vidur", "kernelbench")
    assert (some.exit_code, run("sync", "vidur").exit_code) == (1, 2)
    assert "Error in vidur" in some.stderr
    assert "Errors in: vidur" in some.stdout


def test_no_network_is_one_message(upstream):
    upstream.answer = refuse
    result = run("sync")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "No network" in result.stderr


def test_the_progress_bar_is_drawn_on_standard_error_of_a_terminal_only(monkeypatch, capsys):
    def drawn():
        with ProgressBar() as bar:
            bar.show("[lab]", 0, None)
            bar.show("[lab]", 1, 2)
        return capsys.readouterr()

    monkeypatch.delenv("FORCE_COLOR", raising=False)
    assert drawn() == ("", "")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    output, errors = drawn()
    assert (output, "[lab]" in errors, "1/2" in errors) == ("", True, True)


def test_sources_lists_licences_and_what_comes_on_request():
    listing = run("sources").stdout
    assert "sync aiconfigurator:all" in listing
    assert "sync sol-execbench" in listing
    assert {entry["name"] for entry in records(run("sources", "--json"))} == set(load_catalog())
