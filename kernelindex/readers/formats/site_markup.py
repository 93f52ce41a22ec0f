"""What static site generators add to Markdown: front matter and template tags."""

import re
from html import escape

from kernelindex.readers.formats.building import text_at
from kernelindex.readers.formats.document import Document, Heading, Paragraph, Place

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?=[\w\"'#\[])(.*?\n)\1[ \t]*(?:\n|\Z)", re.DOTALL)
_ANY_FIELD = re.compile(r"^[\w-]++ *+[:=]", re.MULTILINE)
_PROSE_FIELD = re.compile(
    r"^(title|subtitle|summary|description|excerpt|abstract|tldr) *+[:=] *+"
    r'(?:"""(?s:(.*?))"""|(?:[>|][+-]?)?(.*+(?:\n +[^\s\[](?![\w-]++ *+=).*+)*+))',
    re.MULTILINE,
)
_SHORTCODE = re.compile(r"\{\{[<%]((?:[^{}]|\{[^{}]*+\})*?)[>%]\}\}|\{%([^{}]*?)%\}")
_CAPTION = re.compile(r'\b(?:title|caption)="([^"]*+)"')


def split_front_matter(source: str) -> tuple[Document, str]:
    """The title and summaries of the front matter, and the source with it blanked out."""
    front = Document()
    matter = _FRONT_MATTER.match(source)
    if not matter or not _ANY_FIELD.search(matter[2]):
        return front, source
    line, counted = 2, 0
    for entry in _PROSE_FIELD.finditer(matter[2]):
        line += matter[2].count("\n", counted, entry.start())
        counted = entry.start()
        text = text_at((entry[2] or entry[3] or "").strip("\"' "), Place(line))
        if entry[1] == "title":
            front.title = text.content
            front.blocks.append(Heading(1, text))
        elif text.content:
            front.blocks.append(Paragraph(text))
    return front, "\n" * matter[0].count("\n") + source[matter.end() :]


def expand_shortcodes(source: str) -> str:
    """Drop Hugo and Jekyll tags but for the captions they carry. Lines keep their numbers."""
    return _SHORTCODE.sub(_caption_of, source) if "{{" in source or "{%" in source else source


def _caption_of(shortcode: re.Match[str]) -> str:
    written = shortcode[0]
    caption = _CAPTION.search(written)
    if not caption:
        return "\n" * written.count("\n")
    before = "\n" * written.count("\n", 0, caption.start())
    after = "\n" * written.count("\n", caption.end())
    return f"{before}<figcaption>{escape(caption[1], quote=False)}</figcaption>{after}"
