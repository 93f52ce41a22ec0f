import math

import pytest

from kernelindex.model.assemble import assemble_claims, tidy_shape
from kernelindex.model.errors import InputError, NotFoundError
from kernelindex.model.figure import Figure
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.derive import SpeedupDeriver
from kernelindex.store.batches import BATCH_SIZE
from kernelindex.store.codes import BOUNDS, FLAGS, STATUSES, VERDICTS, to_json
from kernelindex.store.columns import repack
from kernelindex.store.shapes import shapes_as_json
from tests.support import figures_of, ingest_version, series_of, snapshot_of


def statuses(index):
    return {claim.figure: claim.status for claim in index.search()}


def loose(store, path, numbers):
    origin = Origin(document=f"file:{path}", source="local", kind="local", path=path)
    return store.ingest(Snapshot(origin, repr(numbers).encode()), figures_of(series_of(), numbers))


def test_stored_records_equal_extracted_ones(index):
    ours = Figure(series_of(context={"pass": "forward"}), "a", 1.0, {"M": 8}, details={"n": 3})
    theirs = Figure(series_of(subject="torch", unit="us"), "b", 2500, {"M": 8}, quote="é 快")
    figures = [SpeedupDeriver().derive(ours, theirs), ours, theirs]
    snapshot = snapshot_of("bytes")
    index.store.ingest(snapshot, figures)
    stored = list(index.search(sort="source"))
    assert stored == list(assemble_claims(snapshot, figures))
    assert (stored[0].figure, stored[0].linked("baseline_timing")) == (2.5, stored[2].id)
    assert index.store.content(snapshot.sha256) == b"bytes"


def test_a_second_ingest_adds_nothing_and_reads_nothing(index):
    ingest_version(index.store, {"a": 1})

    def must_not_be_read():
        raise AssertionError
        yield

    same_bytes_later = snapshot_of('{"a": 1}', commit="b" * 40)
    assert index.store.ingest(same_bytes_later, must_not_be_read()).unchanged
    assert len(index.store.versions(same_bytes_later.origin.document)) == 1


def test_a_changed_document_marks_old_claims_and_keeps_their_ids(index):
    ingest_version(index.store, {"a": 1, "b": 2, "c": 3})
    before = {claim.figure: claim for claim in index.search()}
    change = ingest_version(index.store, {"new": 9, "b": 2.5, "a": 1}, commit="b" * 40)
    assert (change.added, change.kept, change.superseded, change.removed) == (2, 1, 1, 1)
    assert statuses(index) == {
        **dict.fromkeys([1, 2.5, 9], "current"),
        2: "superseded",
        3: "removed",
    }
    moved = index.show(before[1].id).provenance
    assert (moved.line, moved.commit) == (3, "b" * 40)
    assert index.show(before[2].id).provenance == before[2].provenance


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 0, 1, 2), (2, 3, 1, 0)])
def test_history_does_not_depend_on_ingest_order(index, order):
    versions = [{"x": 7}, {"x": 7, "a": 1}, {"x": 7, "a": 2}, {"x": 8}]
    for number in order:
        ingest_version(index.store, versions[number], committed_at=f"2026-01-0{number + 1}")
    first = next(claim for claim in index.search() if claim.figure == 1)
    assert [(event.kind, event.figure) for event in index.history(first.id)] == [
        ("appeared", 1),
        ("changed", 2),
        ("vanished", 2),
    ]
    assert statuses(index) == {1: "removed", 2: "removed", 7: "superseded", 8: "current"}


def test_a_figure_that_comes_back_is_current_again(index):
    for numbers in ({"a": 1}, {"a": 2}, {"a": 1}):
        loose(index.store, "/runs/out.csv", numbers)
    assert statuses(index) == {1: "current", 2: "superseded"}


def test_an_uncommitted_edit_stands_beside_the_committed_figure(index):
    ingest_version(index.store, {"a": 1}, commit="a" * 40)
    for number in (2, 3):
        ingest_version(index.store, {"a": number}, uncommitted=True)
    assert statuses(index) == {1: "current", 2: "superseded", 3: "current"}


def test_committing_a_file_gives_its_claims_their_permalink(index):
    ingest_version(index.store, {"a": 1}, uncommitted=True, url=None)
    ingest_version(index.store, {"a": 1}, commit="c" * 40)
    (claim,) = index.search()
    assert claim.provenance.url.endswith(f"{'c' * 40}/results.csv#L1")


def test_bytes_found_to_be_public_become_shareable(index):
    ingest_version(index.store, {"a": 1}, shareable=False)
    ingest_version(index.store, {"a": 1}, commit="b" * 40)
    (claim,) = index.search()
    assert index.store.version_of(claim.id).origin.shareable


def test_one_shape_is_stored_once_however_it_is_spelled(index):
    shapes = [{"M": 8, "5%": 1}, {"5%": 1.0, "M": 8}, {"M": 8.5}, None] * 30
    figures = [Figure(series_of(), str(n), n, shape) for n, shape in enumerate(shapes)]
    index.store.ingest(snapshot_of("x"), figures)
    assert [claim.shape for claim in index.search(sort="source")] == shapes
    assert index.store.connection.execute("SELECT count(*) FROM shapes").fetchone() == (2,)


def test_new_hints_reread_the_same_bytes_under_the_same_ids(index):
    index.store.ingest(snapshot_of("x"), figures_of(series_of(), {"a": 1, "b": 2}))
    ids = {claim.id for claim in index.search()}
    again = snapshot_of("x", hints={"gpu": "MI250"})
    index.store.ingest(again, figures_of(series_of(gpu="MI250"), {"a": 1}))
    (kept,), (dropped,) = index.search(), index.search("flag:misread")
    assert (kept.figure, kept.gpu, {kept.id, dropped.id}) == (1, "MI250", ids)
    assert (dropped.figure, dropped.status) == (2, "current")
    assert [event.kind for event in index.history(dropped.id)] == ["appeared"]
    assert [claim.id for claim in index.search(f"id:{dropped.id}")] == [dropped.id]
    assert "misread" in [finding.code for finding in index.findings(dropped.id)]
    index.store.ingest(snapshot_of("x"), figures_of(series_of(), {"a": 1, "b": 2}))
    assert statuses(index) == {1: "current", 2: "current"}


def test_loose_files_of_one_name_do_not_replace_each_other(index):
    loose(index.store, "/h100/out.csv", {"a": 1, "b": 2})
    loose(index.store, "/a100/out.csv", {"a": 1, "b": 3})
    assert index.search("status:current").total == 4


def test_a_vanished_document_has_its_claims_removed(index):
    ingest_version(index.store, {"a": 1})
    index.store.mark_vanished(snapshot_of("", commit="d" * 40).origin)
    assert statuses(index) == {1: "removed"}


@pytest.mark.parametrize(
    "bad", [Figure(series_of(), "z", math.inf, line=9), Figure(series_of(subject="\ud800"), "z", 1)]
)
def test_a_document_is_stored_whole_or_not_at_all(index, bad):
    ingest_version(index.store, {"a": 1})
    before = list(index.store.connection.iterdump())
    good = figures_of(series_of(), {f"k{n}": n for n in range(6000)})
    with pytest.raises(InputError, match=r"results\.csv"):
        index.store.ingest(snapshot_of("other", commit="e" * 40), [*good, bad])
    assert list(index.store.connection.iterdump()) == before


def test_an_id_may_be_shortened_but_not_guessed(index):
    ingest_version(index.store, {"a": 1})
    (claim,) = index.search()
    assert index.show(claim.id[:8].upper()) == claim
    for wrong in (claim.id[:4], "z" * 16, "%" * 8, "\ud800" * 8):
        with pytest.raises(NotFoundError):
            index.show(wrong)


def test_the_sql_view_spells_out_every_code(index):
    ingest_version(index.store, {"a": 1})
    connection = index.store.connection
    for column, words in (("bound", BOUNDS), ("status", STATUSES), ("verdict", VERDICTS)):
        for code, word in enumerate(words):
            connection.execute(f"UPDATE claim_rows SET {column} = ?", (code,))
            assert connection.execute(f"SELECT {column} FROM claims").fetchone() == (word,)
    connection.execute("UPDATE claim_rows SET flags = ?", (2 ** len(FLAGS) - 1,))
    assert connection.execute("SELECT flags FROM claims").fetchone() == (" ".join(FLAGS),)


def test_links_hold_across_batches_in_both_directions(index):
    figures = figures_of(series_of(), {f"k{n}": n + 1 for n in range(BATCH_SIZE + 1)})
    first, last, unstored = figures[0], figures[-1], Figure(series_of(), "other", 1)
    first.links = (("corrected_by", last), ("baseline_timing", unstored))
    last.links = (("subject_timing", first),)
    index.store.ingest(snapshot_of("x"), figures)
    for figure, target in ((first, last), (last, first)):
        assert [link.id for link in index.show(figure.claim_id).links] == [target.claim_id]


def test_a_new_document_is_packed_as_if_it_were_read_back(index):
    figures = [
        Figure(series_of(measured_on="2026-01-02"), "a", 1, {"M": 8}),
        Figure(series_of(unit=None), "b", 2, retracted=True),
    ]
    index.store.ingest(snapshot_of("x", published_at="2025-03-04T00:00:00Z"), figures)
    with index.store.writing() as connection:
        packed = connection.execute("SELECT * FROM packed_claims").fetchall()
        repack(connection, packed[0][0])
        assert connection.execute("SELECT * FROM packed_claims").fetchall() == packed


@pytest.mark.parametrize(
    "shape", [{"N": 2, "M": 1}, {"{0}": 1, '%d"': 2}, {"b": 0.5, "a": 4.0, "c": math.inf}]
)
def test_a_shape_is_stored_in_its_one_spelling(shape):
    assert shapes_as_json([shape, shape, {}, shape]) == [
        text := to_json(tidy_shape(shape)),
        text,
        None,
        text,
    ]
