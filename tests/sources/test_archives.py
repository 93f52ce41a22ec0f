import gzip
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.errors import InputError, LimitError
from kernelindex.sources import archives
from kernelindex.sources.archives import Archive
from kernelindex.sources.selection import inputs_of
from tests.sources.rigs import documents, latex, readme, tar_of


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_members_outside_the_archives_folder_are_left_out(pack):
    data = pack({"./a/in.md": "in", "../out.md": "out", "/abs.md": "out", "a/../../up.md": "out"})
    with Archive(data, "x", "x") as archive:
        assert (archive.paths, archive.read("a/in.md")) == (["a/in.md"], b"in")


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_limits_on_size_and_members(pack, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 50_000)
    monkeypatch.setattr(archives, "MAX_ARCHIVE_MEMBERS", 3)
    for files in ({"big": "0" * 60_000}, dict.fromkeys("abcd", "")):
        with pytest.raises(LimitError, match="Unpack it yourself"):
            Archive(pack(files), "x", "x")


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_a_truncated_archive_is_an_error(pack):
    with pytest.raises(InputError, match="cannot be unpacked"):
        Archive(pack({"a.md": readme(2)})[:-20], "x", "x")


def test_a_named_archive_gives_its_documents(tmp_path):
    (tmp_path / "run.tgz").write_bytes(tar_of({"run/notes.md": readme(2), "run/kernel.cu": ""}))
    (tmp_path / "notes.md.gz").write_bytes(gzip.compress(readme(3).encode()))
    (member,) = documents(tmp_path / "run.tgz")
    assert member.origin.document == f"file:{tmp_path}/run.tgz!/run/notes.md"
    assert documents(tmp_path / "notes.md.gz")[0].data == readme(3).encode()


def test_latex_inputs_are_those_that_tex_would_typeset():
    names = ["macros", "a", "sec/b", "sec/c", "off", "late", "bare"]
    files = {f"{name}.tex": b"" for name in names} | {"sec/b.tex": rb"\input{c} \input{a}"}
    body = "\\input{a.tex} 5\\% \\include{sec/b} % \\input{off}\n\\iffalse\\input{off}\\fi"
    main = "\\input{macros}" + latex(body + "\\input bare \\input{missing}") + "\\input{late}"
    assert inputs_of(main.encode(), files.get) == ["a.tex", "sec/b.tex", "bare.tex", "sec/c.tex"]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from([r"\input", r"\iffalse", r"\fi", "{", "}", "a", "b", "%", "\n"])))
def test_latex_inputs_end_even_where_files_include_each_other(pieces):
    files = {"a.tex": rb"\input{b}", "b.tex": rb"\input{a}"}
    found = inputs_of("".join(pieces).encode(), files.get)
    assert sorted(found) in ([], ["a.tex", "b.tex"])
