"""TeX math inside other formats, as plain text."""

import re
from functools import lru_cache

from kernelindex.model.errors import LimitError
from kernelindex.readers.formats.document import Paragraph

# Only with a command, superscript or subscript inside, so that "$5 to $6" stays a price.
DOLLAR_MATH = re.compile(r"\$(?=[^\s$])(?=[^$\n]{0,200}[\\^_])([^$\n]{1,200}+)(?<=\S)\$(?!\d)")
_ANY_MATH = re.compile(rf"{DOLLAR_MATH.pattern}|\\\(([^\n]{{1,200}}?)\\\)|\$([\d.]{{1,20}})\$")
_DEFINITION = re.compile(r"\\(?:[gex]?def|let|\w*[cC]ommand)(?![a-zA-Z])")


@lru_cache(maxsize=4096)
def plain_math(tex: str) -> str:
    from kernelindex.readers.formats.tex.typesetter import Typesetter

    if _DEFINITION.search(tex):  # a formula that defines macros states no figure
        return ""
    try:
        blocks = Typesetter("formula").set(tex, None)
    except LimitError:
        return tex.replace("\n", " ")
    return " ".join(block.text.content for block in blocks if isinstance(block, Paragraph))


def replace_math(content: str) -> str:
    if "$" not in content and "\\(" not in content:
        return content
    return _ANY_MATH.sub(lambda math: plain_math(math[math.lastindex or 0]), content)
