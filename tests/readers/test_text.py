import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.errors import InputError, LimitError
from kernelindex.readers import text
from kernelindex.readers.text import decode, head
from tests.support import Session, run, snapshot_of

CLEAN = "kernel,time (µs)\ncafé,12\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_encodings_and_line_ends_give_the_clean_text(encoding, line_end):
    snapshot = snapshot_of(CLEAN.replace("\n", line_end).encode(encoding))
    assert decode(snapshot) == head(snapshot) == CLEAN


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("gbk", "融合算子比基线快两倍"),
        ("cp932", "融合カーネル"),
        ("cp949", "우리 커널은 기준보다 빠릅니다"),
    ],
)
def test_east_asian_code_pages_are_recognised(encoding, name):
    table = f"kernel,ms\n{name},12\n"
    assert decode(snapshot_of(table.encode(encoding))) == table


@pytest.mark.parametrize("encoding", ["gbk", "big5", "shift_jis", "euc-jp", "euc-kr"])
def test_a_page_is_read_in_the_encoding_that_it_declares(encoding):
    page = f'<meta charset="{encoding}">速度'
    assert decode(snapshot_of(page.encode(encoding))) == page


@pytest.mark.parametrize(
    "written",
    ['<meta charset="gbk">2×', "\x1b[1m2\x1b[0m\b\b\b", "a,1\n" * 100_000 + "5 µs"],
    ids=["misdeclared", "coloured", "late"],
)
@pytest.mark.parametrize("given", [None, "cp932"])
def test_utf8_is_never_misread(written, given):
    assert decode(snapshot_of(written, hints={"encoding": given})) == written


@pytest.mark.parametrize(
    "header",
    [
        "N,fused (µs),torch (µs)",
        "M×N×K,µs",
        "T °C,T °C",
        "Größe;Durée ± “µs”",
        "2\u00a0×\u00a0N",
        "“A®”—“B™”",
    ],
)
def test_short_windows_1252_is_not_taken_for_another_code_page(header):
    assert decode(snapshot_of(f"{header}\n1,2\n".encode("cp1252"))) == f"{header}\n1,2\n"


def test_windows_1252_far_into_a_large_file():
    written = "a,1\n" * 100_000 + "5 µs\n"
    assert decode(snapshot_of(written.encode("cp1252"))) == written


def test_a_file_edited_in_two_encodings_is_refused():
    with pytest.raises(InputError, match="line 3: this is not UTF-8, and the file mixes"):
        decode(snapshot_of("times\n5 µs\n".encode() + "7 µs\n".encode("cp1252")))


@pytest.mark.parametrize(
    "written", ["a,1\n" * 50 + "\0" * 4096, "\x0fa\x0f,1\n"], ids=["NUL", "SI"]
)
def test_what_a_crash_or_a_terminal_leaves_is_still_text(written):
    assert decode(snapshot_of(written)) == written


def test_a_progress_bar_does_not_shift_line_numbers():
    assert decode(snapshot_of("10%\r50%\r100%\ndone\n")).split("\n")[1] == "done"


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "умножение"),
        ("koi8-r", "ядро"),
        ("euc-kr", "커널"),
        ("gbk", "延迟"),
        ("cp1253", "πυρήνας"),
    ],
)
@pytest.mark.parametrize(
    "template", ["kernel,ms\n{},12\n", "Our kernel {} is faster than the other."]
)
def test_a_doubtful_encoding_must_be_named(encoding, name, template):
    data = template.format(name).encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        decode(snapshot_of(data))
    assert decode(snapshot_of(data, hints={"encoding": encoding})) == template.format(name)


def test_a_named_encoding_that_does_not_fit_gives_the_line():
    with pytest.raises(InputError, match="line 2: this is not cp932 text"):
        decode(snapshot_of(b"kernel\ncaf\xe9,1\n", hints={"encoding": "cp932"}))


def test_binary_files_have_no_head():
    assert head(snapshot_of(b"%PDF-1.7 text")) == head(snapshot_of(bytes(range(256)))) == ""


def test_a_git_lfs_pointer_is_named():
    with pytest.raises(InputError, match="Git LFS pointer"):
        decode(snapshot_of("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"))


def test_an_oversized_file_is_refused(monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10)
    with pytest.raises(LimitError, match="larger than the limit"):
        decode(snapshot_of("x" * 11))


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=60))
def test_any_bytes_are_text_or_an_input_error(data):
    try:
        decoded = decode(snapshot_of(data))
    except InputError as error:
        assert "results.csv" in str(error)
    else:
        assert "\r" not in decoded


def test_an_encoding_is_remembered_until_the_file_is_saved_as_unicode(tmp_path):
    session, file = Session(tmp_path / "index.db"), tmp_path / "times.csv"
    rows = ["kernel,latency_ms", "ядро,1", "база,2", "новое,3"]
    file.write_bytes("\n".join(rows[:2]).encode("koi8-r"))
    assert "--encoding" in run("extract", file).stderr
    assert "is not an encoding" in run("extract", file, "--encoding", "base64").stderr
    session("ingest", file, "--encoding", "koi8-r")
    (first,) = session.found("metric:latency")
    assert '"today":"unchanged"' in session("check", first["id"], "--json").stdout.replace(" ", "")
    for count, encoding in ((3, "koi8-r"), (4, "utf-8")):
        file.write_bytes("\n".join(rows[:count]).encode(encoding))
        session("ingest", file)
    found = {claim["subject"]: claim["id"] for claim in session.found("metric:latency")}
    assert (found.keys(), found["ядро"]) == ({"ядро", "база", "новое"}, first["id"])
