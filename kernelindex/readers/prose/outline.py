"""A document's sections, and what each says about the conditions of its measurements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from kernelindex.model.gpus import find_gpus
from kernelindex.model.origin import Origin, is_web_link
from kernelindex.model.snapshot import Snapshot
from kernelindex.readers.formats.document import Block, Boundary, Heading, Paragraph, Table
from kernelindex.readers.lexicon.hardware import one_hardware
from kernelindex.readers.lexicon.names import is_generic, looks_like_name
from kernelindex.readers.lexicon.scope import Scope
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.paths import hardware_in_path
from kernelindex.readers.prose.conditions import Conditions, conditions_in, gpus_named, worded

_SETUP_HEADING = Words("""
    setup, set up, environment*, hardware, setting, settings, configuration*, testbed, methodology,
    machine*, platform*, 环境, 配置, 硬件
""")
_TITLE_BREAK = re.compile(r"[:：|(（]| [-–—] ")
_ANNOUNCING = Words("introducing, announcing, welcome to, meet")
_PRESENTS = re.compile(
    r"\b(?:[Ww]e|paper|post|blog) (?:present|propose|introduce)s? "
    r"([A-Z][\w+-]{1,30}(?: [A-Z][\w+-]{1,30}){0,2})(?=[,:]| \(|—)"
)
_OPENING = 4  # sections, and blocks of each
_MAX_TITLE_WORDS = 4
_MAX_NEARBY = 8
_MAX_NEARBY_LENGTH = 1000


@dataclass
class Section:
    """The blocks between one heading and the next."""

    heading: Heading | None = None
    parent: "Section | None" = field(default=None, repr=False)
    blocks: list[Paragraph | Table] = field(default_factory=list)
    conditions: Conditions = field(default_factory=Conditions)
    scope: Scope = field(default_factory=Scope)

    def text_around(self, index: int) -> tuple[str, ...]:
        """The next paragraph after a block, those before it, then its enclosing sections' text."""
        earlier = self.blocks[max(index - _MAX_NEARBY, 0) : index]
        later = self.blocks[index + 1 : index + _MAX_NEARBY]
        texts = _paragraphs(later)[:1] + _paragraphs(earlier[::-1])
        section: Section | None = self
        while section and len(texts) < _MAX_NEARBY:
            texts += [section.heading.text.content] if section.heading else []
            texts += [] if section is self else _paragraphs(section.blocks[:_MAX_NEARBY])
            section = section.parent
        return tuple(text[:_MAX_NEARBY_LENGTH] for text in texts[:_MAX_NEARBY])


def _paragraphs(blocks: list[Paragraph | Table]) -> list[str]:
    return [paragraph.text.content for paragraph in worded(blocks)]


def independent_parts(blocks: list[Block]) -> Iterator[list[Section]]:
    """The sections of each part between boundaries. The first is what precedes any heading."""
    sections = [Section()]
    for block in blocks:
        if isinstance(block, Boundary):
            yield sections
            sections = [Section()]
        elif isinstance(block, Heading):
            parent = sections[-1]
            while parent.parent and parent.heading and parent.heading.level >= block.level:
                parent = parent.parent
            sections.append(Section(block, parent))
        else:
            sections[-1].blocks.append(block)
    yield sections


def set_scopes(sections: list[Section], snapshot: Snapshot, title: str | None) -> None:
    """Gives each section the scope that its document, headings and own text set."""
    for section in sections:
        section.conditions = conditions_in(section.blocks)
    first_heading = next((section.heading for section in sections if section.heading), None)
    if title is None and first_heading and first_heading.level == 1:
        title = first_heading.text.content
    document = _document_scope(sections, snapshot, (title or "")[:300])
    for section in reversed(sections):
        is_setup = section.heading and _SETUP_HEADING.occur_in(section.heading.text.content)
        if is_setup and section.parent:
            section.parent.conditions.add(section.conditions)
    for section in sections:
        scope = section.parent.scope if section.parent else document
        if section.heading:
            heading = section.heading.text.content
            scope = replace(scope.within(heading, "heading"), heading=heading)
        section.scope = section.conditions.narrow(scope)


def _document_scope(sections: list[Section], snapshot: Snapshot, title: str) -> Scope:
    scope = Scope.from_hints(snapshot.hints).within(title, "document")
    if scope.subject is None:
        scope = scope.stating("document", subject=_project_name(title, sections, snapshot.origin))
    named = [gpu for section in sections for gpu in gpus_named(section.heading, section.blocks)]
    if not named and scope.hardware is None:
        return scope.stating("path", gpu=hardware_in_path(snapshot))
    is_measured_on = any(section.conditions.names_test_gpu for section in sections)
    return scope.stating("document", gpu=one_hardware(named) if is_measured_on else None)


def _project_name(title: str, sections: list[Section], origin: Origin) -> str | None:
    """The name that a title opens with, or that the text presents, or else the repository's."""
    # A folder's name is private, and changes when it moves.
    is_hosted = origin.repository and not origin.document.startswith(("git:", "file:"))
    address = origin.repository if is_web_link(origin.repository) else origin.source
    repository = (address or "").rstrip("/").rpartition("/")[2] if is_hosted else ""
    name = _ANNOUNCING.trim_start(re.sub(r"^\W+|[^\w)+]+$", "", _TITLE_BREAK.split(title)[0]))
    is_name = len(name.split()) <= _MAX_TITLE_WORDS and len(name) <= 40 and looks_like_name(name)
    if is_name and not is_generic(name) and not find_gpus(name):
        return name
    opening = [block for section in sections[:_OPENING] for block in section.blocks[:_OPENING]]
    for text in _paragraphs(opening):
        if presented := _PRESENTS.search(text[: _MAX_NEARBY_LENGTH * 2]):
            return presented[1]
    return repository if repository and not repository.endswith(".github.io") else None
