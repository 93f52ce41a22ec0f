"""LaTeX source as a stream of tokens that remember their lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kernelindex.model.errors import LimitError

_TOKEN = re.compile(
    r"\\begin\{(?P<listing>verbatim\*?|Verbatim|lstlisting|minted|alltt|comment)\}"
    r"(?P<code>.*?)(?:\\end\{(?P=listing)\}|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<fence>[^a-zA-Z\s{\[])(?P<literal>[^\n]{0,500}?)(?P=fence)"
    r"|(?P<address>\\(?:url|href))\{[^{}\n]*+\}"
    r"|\\(?P<command>[a-zA-Z@]++\*?|.)"
    r"|(?P<comment>%[^\n]*+(?:\n[ \t]*+(?!\n))?)"
    r"|(?P<par>[ \t]*+\n(?:[ \t]*+\n)++[ \t]*+)"
    r"|(?P<space>\s++)"
    r"|(?P<parameter>#++[1-9])"
    r"|(?P<mark>\$\$|[{}$&^_~\[\]])"
    r"|(?P<text>[^\\%{}$&^_~\[\]#\s]++(?: [^\\%{}$&^_~\[\]#\s]++)*+|.)",
    re.DOTALL,
)
_OPTION_TOKENS = 200  # a "[" that is not closed within this many tokens is ordinary text
_REREADS_PER_CHARACTER = 10
_FREE_REREADS = 200_000


class Token(NamedTuple):
    """`line` is None in another file than the document's own. `depth` counts macro expansions."""

    kind: str  # "command", "text", "code", "space", "par", "parameter", or a mark such as "{"
    text: str
    line: int | None
    depth: int = 0

    def is_command(self, *names: str) -> bool:
        return self.kind == "command" and self.text in names


def tokenise(source: str, line: int | None) -> Iterator[Token]:
    for match in _TOKEN.finditer(source):
        kind = match.lastgroup
        if match["listing"]:
            if match["listing"] != "comment":
                yield Token("code", match["code"], line)
        elif kind == "literal":
            yield Token("text", match[kind], line)
        elif kind == "mark":
            yield Token(match[0], match[0], line)
        elif kind and kind not in ("comment", "address"):
            yield Token(kind, match[kind], line)
        if line is not None:
            line += match[0].count("\n")


def spelled(tokens: list[Token]) -> str:
    """The characters of a plain argument, such as a name or a count."""
    return "".join(token.text for token in tokens if token.kind not in ("{", "}")).strip()


class Stream:
    """Tokens to read. What is put back is metered, which keeps time linear whatever macros do."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._waiting: list[Token] = []
        self._allowance = _FREE_REREADS

    def __len__(self) -> int:
        return len(self._waiting)

    def insert_source(self, source: str, first_line: int | None) -> None:
        self._allowance += _REREADS_PER_CHARACTER * len(source)
        self._waiting += reversed(list(tokenise(source, first_line)))

    def put_back(self, tokens: list[Token]) -> None:
        self.charge(sum(1 + len(token.text) // 16 for token in tokens), tokens[:1])
        self._waiting += reversed(tokens)

    def charge(self, cost: int, near: list[Token]) -> None:
        self._allowance -= cost
        if self._allowance < 0:
            place = f", line {near[0].line}" if near and near[0].line else ""
            raise LimitError(
                f"{self.name}{place}: macros or nested arguments expand to far more text than the "
                "source holds. Simplify them, or ingest the paper's PDF."
            )

    def take(self) -> Token | None:
        return self._waiting.pop() if self._waiting else None

    def peek(self) -> Token | None:
        return self._waiting[-1] if self._waiting else None

    def next_is(self, kind: str) -> bool:
        return bool(self._waiting) and self._waiting[-1].kind == kind

    def skip_spaces(self) -> None:
        while self.next_is("space"):
            self._waiting.pop()

    def skip_matching(self, pattern: re.Pattern[str]) -> None:
        """Pass over a setting that has no braces, such as the "2pt" of `\\vskip 2pt`."""
        self.skip_spaces()
        if self.next_is("text") and (setting := pattern.match(self._waiting[-1].text)):
            token = self._waiting.pop()
            if rest := token.text[setting.end() :]:
                self.put_back([token._replace(text=rest)])

    def argument(self) -> list[Token]:
        """What a pair of braces holds, or else one command or character."""
        self.skip_spaces()
        first = self.peek()
        if first is None or first.kind in ("}", "par", "&"):
            return []
        self._waiting.pop()
        if first.kind == "text" and len(first.text) > 1:
            self.put_back([first._replace(text=first.text[1:])])
            return [first._replace(text=first.text[0])]
        if first.kind != "{":
            return [first]
        tokens, depth = [], 1
        while token := self.take():
            depth += (token.kind == "{") - (token.kind == "}")
            if depth == 0:
                break
            tokens.append(token)
        return tokens

    def option(self) -> list[Token] | None:
        """What a pair of square brackets holds, if one comes next."""
        start = len(self._waiting) - 1 - self.next_is("space")
        if start < 0 or self._waiting[start].kind != "[":
            return None
        depth = 0
        for end in range(start - 1, max(start - _OPTION_TOKENS, -1), -1):
            kind = self._waiting[end].kind
            depth += (kind == "{") - (kind == "}")
            if kind == "]" and depth == 0:
                tokens = self._waiting[end + 1 : start][::-1]
                del self._waiting[end:]
                return tokens
        return None

    def skip_arguments(self, count: int) -> None:
        """Pass over `count` arguments, and the options before each."""
        while self.option() is not None:
            pass
        for _ in range(count):
            self.option()
            self.argument()
