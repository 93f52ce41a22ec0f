import pytest

from kernelindex.model.errors import InputError
from kernelindex.readers.formats import parse
from tests.readers.formats.parsing import cells_of, tables_of, texts_of
from tests.support import claims_in, snapshot_of

SCAN = "q 600 0 0 780 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"
SENTENCE = "Tiler is 2.5x faster than cuBLAS on an H100 for every shape that we tried in this work."


def at(x, y, text, size=10):
    escaped = text.replace("(", r"\(").replace(")", r"\)")
    return f"BT /F {size} Tf {x} {780 - y} Td ({escaped}) Tj ET\n"


def row(y, *cells):
    return "".join(at(72 + 70 * column, y, cell) for column, cell in enumerate(cells) if cell)


def pdf(*pages, trailer=""):
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for content in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 780]{font}{contents}>>")
        objects.append(f"<</Length {len(content)}>>stream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{o}\nendobj\n" for number, o in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode("latin-1")


TABLE = (
    at(72, 100, "Table 1: Latency in ms on an A100.")
    + at(240, 125, "Forward")
    + row(140, "Model", "N", "ours", "cuBLAS")
    + row(155, "", "8", "1.50", "3.00")
    + at(72, 162, "small")
    + row(170, "", "16", "", "6.00")
    + row(185, "", "8", "2.50", "7.50")
    + at(72, 192, "large")
    + row(200, "", "16", "4.50", "9.00")
)


def test_cells_go_to_the_columns_they_stand_in():
    (table,) = tables_of(pdf(TABLE), "a.pdf")
    assert cells_of(table) == [
        ["", "", "Forward", "Forward"],
        ["Model", "N", "ours", "cuBLAS"],
        ["small", "8", "1.50", "3.00"],
        ["small", "16", "", "6.00"],
        ["large", "8", "2.50", "7.50"],
        ["large", "16", "4.50", "9.00"],
    ]


def test_claims_link_to_their_pages():
    claims = claims_in(pdf(at(72, 100, SENTENCE), TABLE), "a.pdf")
    assert [(c.figure, c.gpu, c.provenance.url[-7:]) for c in claims[:2]] == [
        (2.5, "H100", "#page=1"),
        (1.5, "A100", "#page=2"),
    ]


def test_the_labels_of_a_plot_are_no_claims():
    ticks = "".join(at(80, 100 + 20 * step, f"{4 - step}.0x", 7) for step in range(4))
    plot = ticks + row(185, "N", "1K", "2K") + row(197, "ms", "1.5", "2.5")
    page = plot + at(72, 220, "Figure 1: Speedup by size.") + at(72, 260, SENTENCE)
    assert [claim.figure for claim in claims_in(pdf(page), "a.pdf")] == [2.5]


def test_a_paragraph_runs_on_across_pages_and_past_running_heads():
    head = at(72, 30, "Tiler is 9x faster: a report by Example Lab.")
    first = at(72, 700, "We measured the fused kernel with great care on all of the shapes, and")
    first += at(72, 712, "we found that in the end and over the whole suite it is about")
    pages = (head + first, head + at(72, 100, "2x faster than the one we had before."), head)
    (text,) = texts_of(pdf(*pages), "a.pdf")
    assert text.endswith("it is about 2x faster than the one we had before.")


def test_a_superscript_does_not_join_its_number():
    page = at(72, 100, "It takes only 12") + at(139, 96, "3", 6) + at(146, 100, "ms in all.")
    assert texts_of(pdf(page), "a.pdf") == ["It takes only 12^3 ms in all."]


def test_a_scanned_page_among_others_is_reported():
    notes = []
    parse(snapshot_of(pdf(at(72, 100, SENTENCE), SCAN), "a.pdf"), notes.append)
    assert notes == ["a.pdf: skipped what is scanned or only a picture, on page 2."]


LOCK = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>"


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (pdf(SCAN, SCAN + at(290, 760, "2")), "scanned"),
        (pdf(at(72, 100, SENTENCE), trailer=LOCK), "encrypted"),
        (pdf(at(72, 100, SENTENCE))[:60], "damaged"),
    ],
    ids=["scanned", "encrypted", "damaged"],
)
def test_an_unreadable_pdf_is_named_as_such(data, fault):
    with pytest.raises(InputError, match=rf"a\.pdf: this PDF is {fault}"):
        claims_in(data, "a.pdf")
