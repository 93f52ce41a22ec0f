"""Reads one paragraph, heading or caption into figures."""

import re
from functools import cache, partial
from typing import Any

from kernelindex.model.figure import Figure
from kernelindex.model.terms import Bound
from kernelindex.readers.formats.document import Text
from kernelindex.readers.keys import SentenceKeys
from kernelindex.readers.lexicon.scope import Scope
from kernelindex.readers.lexicon.sentences import sentence_spans
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.absolute import absolute_meaning
from kernelindex.readers.prose.candidates import Candidate, Meaning, candidates_in, chain
from kernelindex.readers.prose.pairs import link_timings
from kernelindex.readers.prose.passage import Passage
from kernelindex.readers.prose.qualifiers import (
    baseline_dtype,
    pass_of,
    per_gpu,
    statistic_of,
)
from kernelindex.readers.prose.ranks import rank_candidates
from kernelindex.readers.prose.relative import RelativeReader
from kernelindex.readers.prose.retractions import mark_retractions
from kernelindex.readers.prose.setting import Setting
from kernelindex.readers.prose.subjects import is_reference, owner_of, subject_of
from kernelindex.readers.prose.topics import clause_ending, theme_of

MAX_QUOTE = 400
_THEME_SENTENCES = 12

_DIGIT = re.compile("[0-9]")
_SUPPOSED = Words("""
    in theory, in principle, theoretically, suppose, supposing, assume, assuming, hypothetical*,
    imagine, our goal, the goal, aim to, aims to, aiming, hope to, would, ideally, 理论上, 假设,
    目标是
""")
_SAME_SUBJECT = Words("it, this, that")
_SHARES_BOUND = re.compile(r"[^,;]{0,60}?(?:\band|和|及) ?(?:an? )?")


def read_prose(text: Text, scope: Scope) -> list[Figure]:
    """The figures that a text states, in order."""
    if not _DIGIT.search(text.content):
        return []
    spans = list(sentence_spans(text.content))
    paragraph = _Paragraph([text.content[start:end] for start, end in spans], scope)
    figures: dict[Candidate, Figure] = {}
    keys = cache(partial(SentenceKeys, text.content, scope.context))
    for index, (start, _) in enumerate(spans):
        for candidate, figure in paragraph.read(index).items():
            offset = start + candidate.quantity.start
            figure.line, figure.page, figure.anchor = text.place_at(offset)
            conditions, figure.statement = keys().at(offset)
            figure.key = f"{conditions}\0{figure.key}"
            figure.retracted = text.is_struck(offset)
            figures[candidate] = figure
    mark_retractions(figures)
    return list(figures.values())


class _Paragraph:
    def __init__(self, sentences: list[str], scope: Scope) -> None:
        self._sentences = sentences
        self._scope = scope
        self._passage = Passage(sentences, scope)
        nearby = (" ".join(sentences[:_THEME_SENTENCES]), scope.lead_in, scope.heading[:200])
        theme = next(filter(None, map(theme_of, nearby)), None)
        self._relative = RelativeReader(theme, scope.lead_in)
        self._last_subject: str | None = None

    def read(self, index: int) -> dict[Candidate, Figure]:
        sentence = self._sentences[index]
        candidates = self._candidates(sentence) if _DIGIT.search(sentence) else []
        if not candidates:
            return {}
        scope = self._passage.scope_at(index)
        for candidate in candidates:
            candidate.meaning = candidate.meaning or self._meaning(candidate, scope)
        setting, masked = Setting(sentence), _masked(sentence, candidates)
        figures = {
            candidate: self._figure(candidate, meaning, f"{masked}\0{position}", scope, setting)
            for position, candidate in enumerate(candidates)
            if (meaning := candidate.meaning)
        }
        link_timings(figures)
        return figures

    def _candidates(self, sentence: str) -> list[Candidate]:
        found = candidates_in(sentence, self._scope.lead_in)
        found += rank_candidates(sentence, f"{self._scope.heading[:200]} {self._sentences[0]}")
        return chain(sorted(found, key=lambda candidate: candidate.quantity.start))

    def _meaning(self, candidate: Candidate, scope: Scope) -> Meaning | None:
        if _SUPPOSED.occur_in(clause_ending(candidate.before).replace("would like", "")):
            return None
        if candidate.quantity.unit in ("x", "%"):
            return self._relative.meaning(candidate)
        return absolute_meaning(candidate, scope.hardware)

    def _figure(
        self, candidate: Candidate, meaning: Meaning, key: str, scope: Scope, setting: Setting
    ) -> Figure:
        quantity = candidate.quantity
        facts = setting.facts(candidate)
        is_relative = quantity.unit in ("x", "%")
        if meaning.baseline or meaning.metric == "utilization":
            facts["baseline"] = meaning.baseline
        elif is_relative and facts.get("baseline"):
            self._passage.baselines.add(facts["baseline"])
        scope = scope.reading(candidate.sentence, facts, "sentence")
        scope = self._with_subject(candidate, scope, is_relative)
        context: dict[str, Any] = {
            "pass": pass_of(candidate),
            "per": per_gpu(candidate),
            "baseline_dtype": baseline_dtype(scope.baseline) if is_relative else None,
            "spread": quantity.spread and quantity.number and quantity.spread / quantity.number,
        }
        series = scope.series(
            meaning.metric,
            None if meaning.metric == "rank" else quantity.unit,
            "prose",
            statistic=statistic_of(candidate),
            context={name: value for name, value in context.items() if value} | meaning.context,
        )
        return Figure(
            series,
            key,
            quantity.number,
            scope.shape,
            quote=_quote(candidate),
            bound=_bound(candidate),
            figure_high=quantity.high,
            value=meaning.value,
            value_high=meaning.value_high,
        )

    def _with_subject(self, candidate: Candidate, scope: Scope, is_relative: bool) -> Scope:
        if not is_relative and is_reference(candidate):
            # The document's own subject must not be credited with its rival's time.
            return scope.with_facts({"subject": owner_of(candidate)}, "sentence")
        subject = subject_of(candidate)
        if subject and subject != scope.baseline:
            self._last_subject = subject
            return scope.stating("sentence", subject=subject)
        if _SAME_SUBJECT.opening(candidate.sentence):
            return scope.stating("paragraph", subject=self._last_subject)
        return scope


def _masked(sentence: str, candidates: list[Candidate]) -> str:
    """The sentence without its figures and spaces, which editing and re-wrapping leave alone."""
    pieces, position = [], 0
    for candidate in candidates:
        pieces.append(sentence[position : candidate.quantity.start])
        position = candidate.quantity.end
    return "".join("#".join([*pieces, sentence[position:]]).split())


def _bound(candidate: Candidate) -> Bound:
    """ "Up to 600 TFLOPS forward and 400 backward" bounds both."""
    own, other = candidate.quantity.bound, candidate.previous
    is_share = candidate.meaning is not None and candidate.meaning.metric == "utilization"
    if is_share and candidate.lead.endswith("within"):
        return "at_least"
    if own != "exact" or other is None:
        return own
    is_joined = candidate.is_listed or _SHARES_BOUND.fullmatch(candidate.own_before)
    is_alike = other.quantity.unit == candidate.quantity.unit or not candidate.is_listed
    return "up_to" if is_joined and is_alike and _bound(other) == "up_to" else own


def _quote(candidate: Candidate) -> str:
    sentence, middle = candidate.sentence, candidate.quantity.start
    if len(sentence) <= MAX_QUOTE:
        return sentence
    start = min(max(middle - MAX_QUOTE // 2, 0), len(sentence) - MAX_QUOTE)
    end = start + MAX_QUOTE
    return f"{'…' if start else ''}{sentence[start:end]}{'…' if end < len(sentence) else ''}"
