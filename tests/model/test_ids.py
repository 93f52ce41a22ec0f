import pytest

from kernelindex.model.figure import Figure
from kernelindex.model.ids import ID_PATTERN, IdMaker, id_scope
from kernelindex.store.bulk import batches
from tests.support import series_of

DOCUMENT = "github.com/example/kernels/results.csv"


def id_of(key="tiled,4096", number=1.5, document=DOCUMENT, line=2, **series):
    figure = Figure(series_of(**series), key, number, line=line)
    return IdMaker(id_scope(document)).assign([figure])[0]


def test_ids_that_were_cited_never_change():
    assert id_of() == "whe8bsngrmrwg4jq"
    assert ID_PATTERN.fullmatch(id_of())


def test_place_and_vocabulary_do_not_change_an_id():
    assert id_of(line=90, gpu="H100", operation="gemm") == id_of()
    assert id_of(number=2) == id_of(number=2.0)


def test_document_statement_and_figure_each_change_it():
    ids = {id_of(), id_of(key="naive,4096"), id_of(number=1.6), id_of(document=DOCUMENT + ".old")}
    assert len(ids | {id_of(unit="s")}) == 5


def test_a_loose_file_has_the_same_ids_in_any_folder_that_names_no_gpu():
    on_h100 = id_of(document="file:/a/H100_sxm/run1/out.csv")
    assert on_h100 == id_of(document="file:/b/h100/out.csv") != id_of(document="file:/a100/out.csv")
    assert id_of(document="file:/a/out.csv") == id_of(document="file:C:\\b\\out.csv")


@pytest.mark.parametrize("size", [1, 2, 6])
def test_a_repeated_statement_gets_further_ids_however_it_is_batched(size):
    figures = [
        Figure(series_of(), "same", 1, figure_high=2, qualifier=qualifier)
        for qualifier in (None, None, 7, 7, 8, None)
    ]
    id_maker = IdMaker(DOCUMENT)
    ids = [one for batch in batches(figures, size) for one in id_maker.assign(batch)]
    assert ids == [
        *("whe8hfb8yyfbwf9x", "whe8z2ch38t4w9a9", "whe8bf424xeyb1yt"),
        *("whe8gbeq1kgv24s2", "whe829fpdze8s4hc", "whe8q165xv89rb02"),
    ]
