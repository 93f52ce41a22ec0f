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


def parse(snapshot: Snapshot, note: Note) -> Document:
    builder = BlockBuilder(snapshot.name)
    source = decode(snapshot)
    builder.feed(source, 1)
    blocks = builder.finish()
    if _is_shell(source, blocks):
        raise InputError(
            f"{snapshot.name}: this page is drawn by JavaScript, so its text is not in the file. "
            "Open it in a browser, save the complete page or print it to PDF, and ingest that."
        )
    return Document(blocks, builder.title)


def _is_shell(source: str, blocks: list[Block]) -> bool:
    """A page with scripts and next to no text, or little text and a place to draw the rest."""
    if not _SCRIPT.search(source) or any(isinstance(block, Table) for block in blocks):
        return False
    text = " ".join(b.text.content for b in blocks if isinstance(b, Heading | Paragraph))
    if len(text) > _SHELL_CHARACTERS or re.search(r"\d ?[x×%a-zµ]", text):
        return False
    return bool(_MOUNT_POINT.search(source)) or len(re.findall(r"\w+", text)) < _SHELL_WORDS
