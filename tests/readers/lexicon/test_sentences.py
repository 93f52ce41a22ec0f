import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelindex.model.vocabulary import load
from kernelindex.readers.lexicon.sentences import MAX_SENTENCE, sentences
from kernelindex.readers.lexicon.words import Words
from tests.support import ROOT


def test_abbreviations_and_decimals_end_no_sentence():
    text = "It takes 1.5 ms vs. 3 ms (see Fig. 2). cuBLAS takes 4 sec. Next.很快。真的"
    assert list(sentences(text)) == [
        "It takes 1.5 ms vs. 3 ms (see Fig. 2).",
        "cuBLAS takes 4 sec.",
        "Next.很快。",
        "真的",
    ]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("ab A1.,;。\n", max_size=20), st.integers(1, 300))
def test_sentences_are_bounded_and_lose_nothing(piece, repeats):
    pieces = list(sentences(piece * repeats))
    assert all(len(sentence) <= MAX_SENTENCE for sentence in pieces)
    assert "".join("".join(pieces).split()) == "".join((piece * repeats).split())


def test_words_match_whole_and_longest_first():
    words = Words("speed, speed up, reduc*, 加速")
    text = "Speed-up, speedy, high speed, reductions, irreducible, 推理加速"
    assert [match[0] for match in words.all(text)] == ["Speed-up", "speed", "reductions", "加速"]
    assert words.trim_end("a big speed up reduced ") == "a big"


@pytest.mark.parametrize("file", ["prose", "lexicon"])
def test_every_word_list_is_used_and_has_its_commas(file):
    source = "".join(path.read_text("utf-8") for path in (ROOT / "kernelindex").rglob("*.py"))
    lists = load(f"words/{file}")
    assert set(re.findall(rf'"{file}\.(\w+)"', source)) == set(lists)
    for text in lists.values():
        assert all(line.endswith(",") for line in text.splitlines()[:-1])
