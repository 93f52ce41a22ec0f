import json

import pytest

from kernelindex.model.errors import InputError, LimitError
from kernelindex.readers.formats.json import json_lines, load_json, looks_like_json
from tests.support import snapshot_of


@pytest.mark.parametrize(
    "start",
    ["{}", '[\n {"a"', "[]", "[[1, 2.5e-3],", '["a]", null]', "[1]\n[2]", '[1, "cut sh', "[1, {"],
)
def test_json_is_recognised_by_its_start(start):
    assert looks_like_json(snapshot_of(start))


@pytest.mark.parametrize(
    "line",
    [
        "[2026-01-02 03:04:05] start",
        "[3/9] Linking",
        "[ 7%] Built",
        "[0.25] up",
        "[64, 64] 2 ms",
        "[INFO]",
        "[]()",
    ],
)
def test_a_log_that_opens_with_a_bracket_is_not_json(line):
    assert not looks_like_json(snapshot_of(f"{line}\nmore\n"))


def test_json_values_know_their_lines_and_may_be_fenced():
    values = json_lines(snapshot_of('```json\n{"a": 1}\n\n{\n"a": Infinity}\n[]\n```\n'))
    assert list(values) == [(2, {"a": 1}), (4, {"a": float("inf")}), (6, [])]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('{"a": [1,\n2', "line 2: the JSON stops in mid-value"),
        ('{"a": 1,}', "no comma after the last item"),
        ('// mine\n{"a": 1}', "line 1: JSON allows no comments"),
        ("{}\n{}", "line 2: more follows"),
        ("[" + "9" * 5000 + "]", "a number is too long"),
        (" ", "empty"),
    ],
)
def test_bad_json_names_the_cause(data, message):
    with pytest.raises(InputError, match=message):
        load_json(snapshot_of(data))


@pytest.mark.parametrize("data", ["[" * 101 + "]" * 101, "[" * 10**6, '["]",' * 5000])
def test_deep_json_is_refused(data):
    with pytest.raises(LimitError, match="nested"):
        load_json(snapshot_of(data))


def test_brackets_in_strings_are_not_nesting():
    assert load_json(snapshot_of(json.dumps(["[" * 500]))) == ["[" * 500]


def test_half_a_surrogate_pair_becomes_a_replacement_character():
    data = r'["a\ud800", "\ud83d\ude00", "\\ud800"]'
    assert load_json(snapshot_of(data)) == ["a\ufffd", "\U0001f600", "\\ud800"]
