"""Statements that hold for a whole section: "All results are on an H100, in BF16."."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from kernelindex.model.gpus import Hardware, find_gpus
from kernelindex.readers.formats.document import Heading, Paragraph, Table, Text
from kernelindex.readers.lexicon.baselines import declared_baseline
from kernelindex.readers.lexicon.names import NEWS_DATE
from kernelindex.readers.lexicon.quantities import find_quantities
from kernelindex.readers.lexicon.scope import Scope, stated_in
from kernelindex.readers.lexicon.sentences import sentences
from kernelindex.readers.lexicon.words import Words

_MEASURING = Words("""
    benchmark*, test, tests, tested, testing, measur*, evaluat*, experiment*, profil*, result*,
    hardware, environment, setup, machine, conducted, performed, obtained, collected, we use,
    we used, we run, we ran, I use, I used, GPU:, GPUs:, device:, 测试, 实验, 环境, 硬件, 评测
""")
_REQUIREMENT = Words("""
    require*, support, supports, supported, recommend*, compatible, or newer, or later, or higher,
    and newer, and above, at least, such as, like the, e.g., for example, works on, if you,
    install*, 支持, 要求
""")
_THROUGHOUT = Words("all, fixed, unless, throughout, default configuration, conditions, 所有, 均")
_USUALLY = Words("unless otherwise, unless noted, unless stated, primary, primarily, mainly, 除非")
_MAX_LABEL_WORDS = 12


@dataclass
class Conditions:
    gpus: list[Hardware | None] = field(default_factory=list)
    usual_gpus: list[Hardware | None] = field(default_factory=list)  # "unless noted, on H100"
    names_test_gpu: bool = False  # some result in the section is tied to a GPU
    others: dict[str, list[Any]] = field(default_factory=dict)

    def add(self, other: "Conditions") -> None:
        self.gpus += other.gpus
        self.usual_gpus += other.usual_gpus
        for name, values in other.others.items():
            self.others.setdefault(name, []).extend(values)

    def narrow(self, scope: Scope) -> Scope:
        agreed = {
            name: values[0]
            for name, values in self.others.items()
            if all(value == values[0] for value in values)
        }
        scope = scope.stating("section", **agreed)
        gpus = self.usual_gpus or self.gpus
        return scope.among(gpus, "section") if gpus else scope


def conditions_in(blocks: list[Paragraph | Table]) -> Conditions:
    conditions = Conditions()
    for paragraph in worded(blocks):
        conditions.gpus += announced_gpus(paragraph)
        conditions.usual_gpus += [
            gpu
            for sentence, gpu in _gpu_sentences(paragraph)
            if _USUALLY.occur_in(sentence) and _MEASURING.occur_in(sentence)
        ]
        conditions.names_test_gpu |= bool(conditions.gpus or reported_gpus(paragraph))
        for sentence in sentences(paragraph.text.content):
            for name, value in _standing_facts(sentence).items():
                conditions.others.setdefault(name, []).append(value)
    return conditions


def announced_gpus(paragraph: Paragraph) -> list[Hardware | None]:
    """The GPUs that a paragraph sets for others, as "Results on A100:" does."""
    return [
        gpu for sentence, gpu in _gpu_sentences(paragraph) if _is_announcement(sentence, paragraph)
    ]


def reported_gpus(paragraph: Paragraph) -> list[Hardware | None]:
    """The GPUs of a paragraph's own results.

    A list item's say nothing of the other items, which may be years apart.
    """
    if paragraph.kind == "item":
        return []
    return [gpu for text, gpu in _gpu_sentences(paragraph) if _has_figure(text) or " on " in text]


def mentions_gpu_in_passing(text: str) -> bool:
    """Whether a text names a GPU without tying any result to it: "the B300 will be faster"."""
    paragraph = Paragraph(Text(text, ()))
    is_named = any(_models_in(sentence) for sentence in sentences(text))
    return is_named and not (announced_gpus(paragraph) or reported_gpus(paragraph))


def is_news(paragraph: Paragraph) -> bool:
    """A dated list item, which the conditions of today's benchmarks need not describe."""
    return paragraph.kind == "item" and NEWS_DATE.match(paragraph.text.content) is not None


def gpus_named(heading: Heading | None, blocks: list[Paragraph | Table]) -> Iterator[Hardware]:
    """Every GPU in a section that a figure could have been measured on."""
    labels = [heading.text] if heading else []
    for table in (block for block in blocks if isinstance(block, Table)):
        labels += [cell for row in table.rows for cell in row]
        labels += [table.caption] if table.caption else []
    for label in dict.fromkeys(label.content for label in labels):
        for sentence in sentences(label):
            yield from _models_in(sentence)
    for paragraph in worded(blocks):
        for sentence in sentences(paragraph.text.content):
            if _models_in(sentence) and not _is_requirement(sentence):
                yield from _models_in(sentence)


@lru_cache(maxsize=8192)
def _models_in(sentence: str) -> tuple[Hardware, ...]:
    return tuple(mention.hardware for mention in find_gpus(sentence) if mention.hardware.gpu)


def worded(blocks: list[Paragraph | Table]) -> Iterator[Paragraph]:
    return (block for block in blocks if isinstance(block, Paragraph) and block.kind != "code")


def _gpu_sentences(paragraph: Paragraph) -> Iterator[tuple[str, Hardware | None]]:
    for sentence in sentences(paragraph.text.content):
        if _models_in(sentence) and not _is_requirement(sentence) and "gpu" in stated_in(sentence):
            yield sentence, stated_in(sentence)["gpu"]


def _is_requirement(sentence: str) -> bool:
    return _REQUIREMENT.occur_in(sentence) and not _has_figure(sentence)


def _has_figure(sentence: str) -> bool:
    """Whether a sentence has a number with a unit, other than a GPU's count or memory."""
    counts = {mention.start for mention in find_gpus(sentence)}
    return any(q.metric != "memory" and q.start not in counts for q in find_quantities(sentence))


def _is_announcement(sentence: str, paragraph: Paragraph) -> bool:
    is_label = len(paragraph.text.content[:400].split()) <= _MAX_LABEL_WORDS
    introduces = paragraph.text.content.endswith((":", "：")) or _heads_sentence(sentence)
    return (is_label or introduces or _MEASURING.occur_in(sentence)) and not _has_figure(sentence)


def _heads_sentence(sentence: str) -> bool:
    """ "On 8xH800: large tensors suit ..."."""
    label, colon, _ = sentence[:48].partition(": ")
    return bool(colon and _models_in(label))


def _standing_facts(sentence: str) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    if baseline := declared_baseline(sentence):
        facts["baseline"] = baseline
    if _THROUGHOUT.occur_in(sentence) and (_MEASURING.occur_in(sentence) or "=" in sentence):
        stated = stated_in(sentence)
        facts |= {name: stated[name] for name in ("dtype", "shape") if name in stated}
    return facts
