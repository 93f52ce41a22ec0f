"""Figures that their author withdraws: struck out, or called a mistake and corrected."""

import re

from kernelindex.model.figure import Figure
from kernelindex.readers.lexicon.words import Words
from kernelindex.readers.prose.candidates import Candidate
from kernelindex.readers.prose.topics import clause_ending, clause_starting

# "We first measured X" is only history. These words say that X was believed, not found.
_BELIEVED = Words("""
    looked like, seemed like, seemed to be, appeared to be, thought, believed, claimed,
    previously reported, originally reported, initially reported, earlier reported, first reported,
    previously stated, originally stated, earlier version of this, previous version of this,
    original post, 看起来, 以为, 曾报告, 曾声称, 此前报告, 之前报告
""")
_IN_FACT = Words("""
    it was, it is, it's, actual*, really, in fact, in reality, turned out, turns out, correct*,
    true, real, honest, should be, should have been, should read, 实际, 其实, 更正, 应为
""")
_AUTHOR = Words("I, we, my, our, it, this")
_PROGRESS = Words("now, today, after tuning, after optimi*, 现在, 如今")
_WRONGLY = Words("""
    mistakenly, wrongly, incorrectly, erroneously, falsely, we retract, I retract, we withdraw,
    I withdraw, retracting, 误报, 撤回
""")
_WAS_WRONG = Words("""
    was wrong, were wrong, is wrong, was incorrect, is incorrect, was a mistake, was an error,
    was inflated, was overstated, was bogus, was invalid, was an artifact, was an artefact,
    was a measurement error, is retracted, was retracted, has been retracted, is withdrawn,
    was withdrawn, has been withdrawn, turned out to be wrong, 有误, 是错的, 是错误的
""")
_ERRATUM = Words("correction, erratum, errata, corrected, 更正, 勘误")
_REPLACES = Words("not, not the, instead of, rather than, corrected from, 而不是, 而非, 不是")
_IDEOGRAPH = re.compile("[\u4e00-\u9fff]")  # Chinese leaves the speaker unsaid
_MAX_DISTANCE = 3  # in figures


def mark_retractions(figures: dict[Candidate, Figure]) -> None:
    """Marks the withdrawn figures of one paragraph, given in order, and links their corrections.

    Those that are struck out come marked already.
    """
    order = list(figures)
    for index, candidate in enumerate(order):
        figure = figures[candidate]
        later = _alike(figure, order[index + 1 : index + 1 + _MAX_DISTANCE], figures)
        earlier = _alike(figure, order[max(index - 1, 0) : index], figures)
        correction = next((other for other in later if _is_correction(other)), None)
        if _is_replaced(candidate) and (earlier or later):
            correction = (earlier or later)[0]
        elif figure.retracted:
            correction = correction or next(iter(later), None)
        elif not (_is_disowned(candidate) or (correction and _was_believed(candidate))):
            continue
        figure.retracted = True
        if correction:
            figure.links = (("corrected_by", figures[correction]),)


def spread_retractions(figures: list[Figure]) -> None:
    """A note that withdraws "2.13x" also withdraws it where the document first said it.

    Round numbers are left alone, since they recur by chance.
    """
    withdrawn = {
        _statement(figure): figure
        for figure in figures
        if figure.retracted and figure.figure != round(figure.figure)
    }
    for figure in figures:
        note = withdrawn.get(_statement(figure))
        if note and not figure.retracted and note.series.gpu in (None, figure.series.gpu):
            figure.retracted, figure.links = True, note.links


def _statement(figure: Figure) -> tuple[object, ...]:
    return figure.series.metric, figure.series.unit, figure.figure, figure.figure_high


def _alike(
    figure: Figure, others: list[Candidate], figures: dict[Candidate, Figure]
) -> list[Candidate]:
    return [
        other
        for other in others
        if figures[other].series.metric == figure.series.metric
        and figures[other].figure != figure.figure
        and not figures[other].retracted
    ]


def _was_believed(candidate: Candidate) -> bool:
    words = candidate.own_before
    # Doubting someone else's claim does not withdraw it.
    return _BELIEVED.occur_in(words) and (
        _AUTHOR.occur_in(words) or _IDEOGRAPH.search(words) is not None
    )


def _is_correction(candidate: Candidate) -> bool:
    words = candidate.own_before[-60:]
    return _IN_FACT.occur_in(words) and not _PROGRESS.occur_in(words)


def _is_disowned(candidate: Candidate) -> bool:
    if _WRONGLY.occur_in(clause_ending(candidate.own_before)[-60:]):
        return True
    return _WAS_WRONG.occur_in(clause_starting(candidate.own_after)[:80].split(",")[0])


def _is_replaced(candidate: Candidate) -> bool:
    """ "Correction: the gain is 1.2x, not 2.1x"."""
    return bool(_REPLACES.closing(candidate.lead)) and _ERRATUM.occur_in(candidate.sentence)
