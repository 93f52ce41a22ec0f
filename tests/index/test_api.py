"""Each job from Python, with the arguments that a program would give."""

import io

import pytest

import kernelindex
from kernelindex import Index, InputError, NotFoundError, ReadOptions, StoreError
from kernelindex.cli.ingest import ingest as ingest_command
from tests.index.test_faults import FILES, ROWS, write_results
from tests.support import records, run

TABLE = "implementation,operation,M,N,latency_ms\ntiled,softmax,64,64,1.5\n"
LINK = "https://example.org/post"


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "results" / "softmax.csv"
    path.parent.mkdir()
    path.write_text(TABLE)
    return path


def test_ingest_does_its_job_when_its_result_is_ignored(index, table):
    index.ingest(table, gpu="H100")
    (claim,) = index.search()
    assert (claim.figure, claim.gpu) == (1.5, "H100")
    assert kernelindex.extract(str(table), gpu="H100").claims[0].id == claim.id


def test_a_folder_is_reported_on_as_it_is_read(tmp_path, table):
    (table.parent / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    (table.parent / "settings.json").write_text('{"theme": "dark"}')
    notes, outcomes = [], []
    with Index(tmp_path / "index.db", note=notes.append) as index:
        report = index.ingest([table.parent], on_result=outcomes.append)
    assert (report.added, report.outcomes) == (1, outcomes)
    for done in (report, kernelindex.extract(table.parent)):
        assert (done.read, done.passed_over, len(done.errors)) == (1, 1, 1)
    assert "broken.pdf" in report.errors[0] and f"Skipped {report.errors[0]}" in notes


def test_results_that_a_callback_takes_are_counted_but_not_kept(index, table):
    index.ingest(table)
    taken = []
    found = kernelindex.extract(table, on_result=lambda claim, name: taken.append(claim.id))
    checked = index.check(on_result=lambda result: taken.append(result.id))
    assert (found.total, found.claims, checked.total, checked.checks) == (1, [], 1, [])
    assert taken == [next(iter(index.search())).id] * 2


def test_python_takes_every_option_that_the_command_does(index, table):
    own = {"targets", "draft_mapping", "db", "as_json"}
    assert {option.name for option in ingest_command.params} - own == {*ReadOptions.__annotations__}
    with pytest.raises(InputError, match=r"gup.*gpu"):
        index.ingest(table, gup="H100")
    assert index.search().total == 0


def test_a_drafted_mapping_can_be_passed_back(tmp_path, table):
    mapping = tmp_path / "mapping.toml"
    mapping.write_text(kernelindex.draft_mapping(table))
    assert [c.figure for c in kernelindex.extract(table, mapping=str(mapping)).claims] == [1.5]


def test_a_folder_with_nothing_to_read_is_an_error(index, tmp_path):
    (tmp_path / "empty").mkdir()
    for job in (index.ingest, kernelindex.extract):
        with pytest.raises(InputError, match="found nothing to read"):
            job(tmp_path / "empty")


def test_sync_reads_a_saved_folder(index, tmp_path):
    write_results(tmp_path / "saved")
    (result,) = index.sync(from_folder=str(tmp_path / "saved"))
    assert result.added == index.search().total == FILES * ROWS
    assert [(one.name, one.documents) for one in index.sources()] == [(result.source, FILES)]
    assert index.sync(result.source, from_folder=tmp_path / "saved")[0].added == 0
    with pytest.raises(InputError, match="latest"):
        index.sync(latest=True, from_folder=tmp_path / "saved")


def test_check_sees_a_change_and_takes_an_empty_list_for_no_claims(index, table):
    index.ingest(table)
    (claim,) = index.search()
    table.write_text(TABLE.replace("1.5", "1.25"))
    report = index.check(claim.id)
    assert (report.counts, report.checks[0].now.figure) == ({"changed": 1}, 1.25)
    assert index.check([]).total == 0


def test_a_claim_added_from_python_has_the_id_that_the_command_gives(index):
    claim = index.add("2x", subject="tiled gemm", gpu="h100", shape={"M": 64, "N": 8})
    typed = run("add", "2x", "--subject=tiled gemm", "--gpu=h100", "--shape=M=64,N=8", "--json")
    assert [claim.model_dump(mode="json")[key] for key in ("id", "shape", "flags")] == [
        records(typed)[0][key] for key in ("id", "shape", "flags")
    ]


@pytest.mark.parametrize("bad", [{"metric": "speed"}, {"bound": "max"}, {"shape": {"M": "big"}}])
def test_add_refuses_what_the_command_would(index, bad):
    with pytest.raises(InputError):
        index.add("2x", subject="tiled", **bad)
    assert index.search().total == 0


def test_correct_takes_typed_values_and_updates_the_flags(index):
    claim = index.add("2x", subject="tiled", dtype="bf16")
    changed = index.correct(claim.id, {"figure": 3}, gpu="mi300x", dtype=None, note="Asked them.")
    assert (changed.value, changed.gpu, changed.vendor, changed.dtype) == (3, "MI300X", "AMD", None)
    assert set(claim.flags) - set(changed.flags) == {"no_hardware"}
    assert {edit.note for edit in changed.corrections} == {"Asked them."}


def test_hide_takes_all_its_ids_or_none(index):
    claim = index.add("2x", subject="tiled")
    with pytest.raises(NotFoundError):
        index.hide([claim.id, "0123456789"])
    assert index.search().total == 1
    assert index.hide(claim.id)[0].hidden and index.search().total == 0
    assert not index.hide(claim.id, undo=True)[0].hidden


def test_claims_move_by_export_and_by_a_published_copy(index, table, tmp_path):
    index.ingest(table)
    public = index.correct(index.add("2x", subject="tiled", url=LINK).id, dtype="fp8")
    written = index.export(str(tmp_path / "all.jsonl.gz"))
    assert (written.claims, written.corrections) == (2, 1)
    assert index.export(stream := io.BytesIO(), query="dtype:fp8").claims == 1
    assert public.id.encode() in stream.getvalue()
    with Index(tmp_path / "other.db") as other:
        assert [other.import_file(tmp_path / "all.jsonl.gz").claims for _ in "12"] == [2, 0]
    published = index.publish(str(tmp_path / "site"))
    with Index(published.path, read_only=True) as copy:
        assert copy.is_published and [claim.id for claim in copy.search()] == [public.id]
        with pytest.raises(StoreError, match="reading only"):
            copy.hide(public.id)


def test_a_claim_leads_to_its_document(index, table):
    index.ingest(table)
    (claim,) = index.search()
    assert index.snapshot(claim.id).data == TABLE.encode()
    assert index.versions(claim.provenance.document) == [index.origin(claim.id)]


def test_a_tilde_is_the_home_folder_only_where_a_shell_takes_it_so(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)
    (home / "runs.csv").write_text("kernel,t\nscan,2.5\n")
    (home / "runs.toml").write_text('subject = "{kernel}"\nfigures = [{column = "t", unit = "ms"}]')
    with Index("~/index.db") as index:
        assert index.ingest("~/runs.csv", mapping="~/runs.toml").added == 1
        index.export("~backup.jsonl")
    assert (home / "index.db").exists() and (tmp_path / "~backup.jsonl").exists()
