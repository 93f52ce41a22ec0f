"""Web pages, including the LaTeXML pages of arXiv."""

import re

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.document import Block, Document, Heading, Paragraph, Table
from kernelindex.readers.formats.elements import BlockBuilder
from kernelindex.readers.text import decode

# The shell of a page drawn by scripts holds a site's name, a menu and "Loading...".
_SHELL_CHARACTERS = 600
_SHELL_WORDS = 5
_SCRIPT = re.compile("<script", re.IGNORECASE)
_MOUNT_POINT = re.compile(
    r"""\bid=["']?(?:root|app|__next|__nuxt|___gatsby)["']?>\s*+(?:</div>|loading)|<(?:gradio-)?app[->]"""
    r"|enable javascript|requires javascript|javascript (?:is required|enabled)",
    re.IGNORECASE,
)
_DECLARED_ENCODING = re.compile(rb"""(?:charset|encoding)=["']?([\w-]{1,30})""", re.IGNORECASE)
_MULTIBYTE_ENCODINGS = {"gbk", "gb2312", "gb18030", "big5", "shift_jis", "euc-jp", "euc-kr"}


def parse(snapshot: Snapshot, note: Note) -> Document:
    builder = BlockBuilder(snapshot.name)
    source = decode_declared(snapshot)
    builder.feed(source, 1)
    blocks = builder.finish()
    if _is_shell(source, blocks):
        raise InputError(
            f"{snapshot.name}: this page is drawn by JavaScript, so its text is not in the file. "
            "Open it in a browser, save the complete page or print it to PDF, and ingest that."
        )
    return Document(blocks, builder.title)


def decode_declared(snapshot: Snapshot) -> str:
    """The text of a page or feed, which may declare an East Asian encoding."""
    declared = _DECLARED_ENCODING.search(snapshot.data[:4096])
    encoding = declared[1].decode().lower() if declared else None
    if encoding not in _MULTIBYTE_ENCODINGS:
        return decode(snapshot)
    try:
        source = snapshot.data.decode()  # a page saved as UTF-8 often keeps its old declaration
    except UnicodeDecodeError:
        source = snapshot.data.decode("gb18030" if "gb" in encoding else encoding, "replace")
    return re.sub(r"\r\n?", "\n", source)


def _is_shell(source: str, blocks: list[Block]) -> bool:
    """A page with scripts and next to no text, or little text and a place to draw the rest."""
    if not _SCRIPT.search(source) or any(isinstance(block, Table) for block in blocks):
        return False
    text = " ".join(b.text.content for b in blocks if isinstance(b, Heading | Paragraph))
    if len(text) > _SHELL_CHARACTERS or re.search(r"\d ?[x×%a-zµ]", text):
        return False
    return bool(_MOUNT_POINT.search(source)) or len(re.findall(r"\w+", text)) < _SHELL_WORDS
