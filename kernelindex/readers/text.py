"""Turn a snapshot's bytes into text, however the file was saved."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import wraps
from typing import NamedTuple, TypeVar, cast

import chardet

from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.limits import MAX_FILE_BYTES, MIB
from kernelindex.model.snapshot import Snapshot
from kernelindex.sources.remote import LFS_POINTER

T = TypeVar("T")

HEAD_BYTES = 64 * 1024

# Given every code page that it knows, chardet misreads short Windows-1252 files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("gb18030", "big5hkscs", "cp932", "shift_jis_2004", "euc_jis_2004", "euc_kr"),
)
# With less confidence than this, chardet takes Korean for Chinese, and "µs" for Big5.
_MIN_CONFIDENCE = 0.1
# Nearly any bytes are valid Windows-1252, but Western text has no UTF-8 or run of accents in it.
_ACCENT = rb"[^\x00-\x7f\x85\x91-\x97\x99\xa0\xae]"  # not a quote, dash, ellipsis, space, ® or ™
_NOT_WESTERN = re.compile(
    rb"(%s)(?:(?<=[\xc2\xc3\xce])[\x80-\xbf]|(?!\1)%s{2})" % (_ACCENT, _ACCENT)
)
# Logs hold colour codes and progress bars, which chardet would take for signs of a binary file.
_CONTROLS_AS_SPACES = bytes.maketrans(b"\a\b\x0e\x0f\x1a\x1b", b" " * 6)
_REMEDY = (
    "Save it as UTF-8. If all of it is in one other encoding, name that with --encoding, "
    "such as gb18030, cp932 or cp1251."
)
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-9;?]*[ -/]*[@-~]|\(B)|\x00")
_AS_ASCII = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "＂，；｜"},
    **dict.fromkeys(map(ord, "\u00a0\u2009\u202f\u3000"), ord(" ")),
}
_OPENING_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w-]*[ \t]*(?=\n)")


def per_snapshot(compute: Callable[[Snapshot], T]) -> Callable[[Snapshot], T]:
    """Keep a result, or the refusal, with the snapshot: several recognisers ask for the same."""
    slot = f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def cached(snapshot: Snapshot) -> T:
        results = vars(snapshot)
        if slot not in results:
            try:
                results[slot] = compute(snapshot)
            except InputError as error:
                results[slot] = error
        if isinstance(results[slot], InputError):
            raise results[slot]
        return cast(T, results[slot])

    return cached


def check_readable(snapshot: Snapshot) -> None:
    """Refuse what no reader should look at: an oversized file, or a stand-in for a file."""
    if len(snapshot.data) > MAX_FILE_BYTES:
        raise LimitError(
            f"{snapshot.name}: larger than the limit of {MAX_FILE_BYTES // MIB} MiB. "
            "Split it into smaller files."
        )
    if snapshot.data.startswith(LFS_POINTER):
        raise InputError(
            f"{snapshot.name}: this is a Git LFS pointer, not the file itself. "
            "Run `git lfs pull` in a clone and ingest that."
        )


@per_snapshot
def head(snapshot: Snapshot) -> str:
    """The start of the text, for recognisers; empty for a binary file."""
    encoding = _encoding_of(snapshot).name
    if encoding is None:
        return ""
    return _tidy(snapshot.data[:HEAD_BYTES].decode(encoding, "replace"))


@per_snapshot
def decode(snapshot: Snapshot) -> str:
    """The whole text, with "\\n" line ends and its lines numbered as in the file."""
    check_readable(snapshot)
    encoding, is_clear = _encoding_of(snapshot)
    if encoding is None:
        raise InputError(f"{snapshot.name}: this is a binary file, not text. Save it as UTF-8.")
    try:
        return _tidy(snapshot.data.decode(encoding if is_clear else "utf-8"))
    except UnicodeDecodeError as error:
        line = snapshot.data[: error.start].decode(encoding, "replace").count("\n") + 1
        fault = f"{encoding} text, or the file is cut short"
        if not is_clear:
            fault = "UTF-8, and the file mixes encodings or its encoding is not clear"
        raise InputError(f"{snapshot.name}, line {line}: this is not {fault}. {_REMEDY}") from None


class _Encoding(NamedTuple):
    name: str | None  # None for a binary file
    is_clear: bool = True


@per_snapshot
def _encoding_of(snapshot: Snapshot) -> _Encoding:
    """Unicode outranks `--encoding`, which may have been given for a folder or an older version."""
    # A writer that crashed leaves NULs at the end.
    data = snapshot.data.rstrip(b"\0") if snapshot.data.endswith(b"\0" * 4) else snapshot.data
    guess = chardet.detect(
        data.translate(_CONTROLS_AS_SPACES),
        max_bytes=len(data) + 1,
        include_encodings=_ENCODINGS,
        compat_names=False,
    )
    name = guess["encoding"]
    if name is None or name.startswith("utf"):
        return _Encoding(name)
    if snapshot.hints.encoding:
        return _Encoding(snapshot.hints.encoding)
    if name != "cp1252" and guess["confidence"] >= _MIN_CONFIDENCE:
        return _Encoding(name)
    return _Encoding("cp1252", not _NOT_WESTERN.search(data))


def is_encoding(name: str) -> bool:
    """Whether Python can read text in an encoding of this name."""
    try:
        b"text".decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return True


def _tidy(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
        # Among "\n" line ends, a lone "\r" is a progress bar redrawing itself, not a new line.
        text = text.replace("\r", " " if "\n" in text.rstrip() else "\n")
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\ufeff", ""))
    return text


def without_terminal_codes(text: str) -> str:
    """Text without colour codes and NULs."""
    return _TERMINAL_CODES.sub("", text) if "\x1b" in text or "\x00" in text else text


def plainly_typed(text: str) -> str:
    """Data without colour codes, and with ASCII for no-break spaces and full-width letters."""
    text = without_terminal_codes(text)
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_AS_ASCII))


def unfenced(text: str) -> str:
    """Data that was copied with its Markdown code fence, with the fence lines left blank."""
    opening = _OPENING_FENCE.match(text)
    if opening is None:
        return text
    inside, fence, after = text[opening.end() :].partition(f"\n{opening[1]}")
    return "\n" * opening[0].count("\n") + inside + "\n" if fence and not after.strip() else text


def split_lines(text: str) -> Iterator[str]:
    """Lines without their ends, split a megabyte at a time to keep memory flat."""
    start = 0
    while (end := text.find("\n", start + MIB)) != -1:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")
