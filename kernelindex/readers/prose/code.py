"""Picks the lines of a code block that are words: comments and printed results, not source."""

import re
from collections.abc import Iterator

from kernelindex.readers.formats.document import Text

_LINE = re.compile(r"[^\n]+")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*)+ ")
_SOURCE = re.compile(r"[;{}\\]\s*$|\w\(|\w\[| [-+*/%]?= .*[*/(]|\s--\w|^\s*[$\"<]|^\s*\w+=")
_PROGRESS_BAR = re.compile(r"%\||\[[0-9:]+<")
# A log repeats one line with other numbers; a few of them say all that it has to say.
_MAX_REPEATS = 12


def worded_lines(code: Text) -> Iterator[Text]:
    repeats: dict[str, int] = {}
    for line in _LINE.finditer(code.content):
        comment = _COMMENT.search(line[0])
        words = line[0][comment.end() :] if comment else line[0]
        pattern = re.sub(r"[0-9.\s]+", "", words)
        repeats[pattern] = repeats.get(pattern, 0) + 1
        is_source = not comment and _SOURCE.search(words[:300])
        if not (is_source or _PROGRESS_BAR.search(words) or repeats[pattern] > _MAX_REPEATS):
            yield code.slice(line.end() - len(words), line.end())
