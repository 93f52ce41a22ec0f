import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.documents import TARGETS, check, document_for
from tests.readers.formats.parsing import place_of


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_documents_give_sound_claims_or_one_error(target):
    chance = random.Random(0)
    for _ in range(40):
        check(*document_for(target, chance))


MARKUP = {
    "a.md": ["`a\nb`", "[a\nb](c)", "<b\n>a</b>", "<!--\n-->a", "a  \nb", "$a^2$"],
    "a.html": ["<b\nid='\n'>", "<!--\n-->", "&#10;", "<script>\n</script>", "<br>"],
    "a.tex": ["% a\n", "\\cite{a,\nb}", "\\def\\a{\n}", "\\a", "\\\n", "\\footnote{\n}"],
    "a.rst": ["``a\nb``", "`a\n<b>`_", "\n\n.. a\n\nword", "\n- a"],
    "a.txt": ["\n- a", "a   b"],
}


@pytest.mark.parametrize("path", MARKUP)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(data=st.data())
def test_a_word_keeps_its_line_whatever_comes_before(path, data):
    pieces = st.sampled_from([*MARKUP[path], "word", "word\nword", "\n\nword"])
    before = " ".join(["Some words to start with", *data.draw(st.lists(pieces, max_size=8)), "and"])
    assert place_of("needle", f"{before} needle", path).line == before.count("\n") + 1
