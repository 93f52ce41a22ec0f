import pytest

from kernelindex.model.errors import LimitError
from kernelindex.readers import formats
from tests.support import snapshot_of


@pytest.mark.parametrize(
    ("path", "data", "expected"),
    [
        ("README.MD", "<div>Tiler</div>", "markdown"),
        ("README", "# Tiler\n", "markdown"),
        ("notes-v1.2", "Plain words.", "text"),
        ("guide.txt", ".. note:: Fast\n", "rst"),
        ("paper.txt", "\\documentclass{article}", "latex"),
        ("download", "%PDF-1.7", "pdf"),
        ("paper.pdf", "<!DOCTYPE html><p>Not found", "html"),
        ("index.xml", '<?xml version="1.0"?><!-- x --><feed xmlns="a">', "feed"),
        ("pom.xml", "<project/>", None),
        ("kernel.cu", "// 2x faster", None),
        ("picture.md", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", None),
    ],
)
def test_content_that_leaves_no_doubt_outranks_the_name(path, data, expected):
    assert formats.format_of(snapshot_of(data, path)) == expected


def test_an_oversized_document_is_refused(monkeypatch):
    monkeypatch.setattr(formats, "MAX_DOCUMENT_BYTES", 10)
    with pytest.raises(LimitError, match=r"big\.md: a document may be at most"):
        formats.parse(snapshot_of("eleven byte", "big.md"))
