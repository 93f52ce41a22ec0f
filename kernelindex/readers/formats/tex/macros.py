"""The author's own macros and switches, expanded as far as plain substitution goes."""

from collections.abc import Container
from dataclasses import dataclass

from kernelindex.readers.formats.tex.tokens import Stream, Token, spelled

_LATEX_DEFINERS = ("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand")
_TEX_DEFINERS = ("def", "gdef", "edef", "xdef")
# A macro that calls itself relies on a test that we do not evaluate, so it is cut off here.
_MAX_DEPTH = 12
_NOT_CONDITIONALS = ("iff", "ifthenelse", "iftoggle", "ifbool")


@dataclass(frozen=True)
class _Macro:
    body: list[Token]
    arguments: int = 0
    default: list[Token] | None = None  # for the first argument, which is then optional


class Macros:
    """`reserved` are commands whose usual meaning is kept, however a style redefines them."""

    def __init__(self, stream: Stream, reserved: Container[str]) -> None:
        self._stream = stream
        self._reserved = reserved
        self._macros: dict[str, _Macro] = {}
        self._switches = {"false": False, "true": True}

    def define(self, token: Token) -> bool:
        """Take in the definition that starts with this command, if one does."""
        name = token.text.rstrip("*")
        if name in _LATEX_DEFINERS:
            self._define_command()
        elif name in _TEX_DEFINERS:
            self._define_primitive()
        elif name == "let":
            self._define_alias()
        elif name == "newif":
            self._switches[spelled(self._stream.argument()).removeprefix("if")] = False
        else:
            return False
        return True

    def define_all(self, source: str) -> None:
        """Take in every definition of a style file."""
        remaining = len(self._stream)
        self._stream.insert_source(source, None)
        while len(self._stream) > remaining and (token := self._stream.take()):
            if token.kind == "command":
                self.define(token)

    def expand(self, token: Token) -> bool:
        """Replace a macro or conditional by what it stands for. False for any other command."""
        macro = self._macros.get(token.text)
        if macro is None:
            return self._follow_switch(token)
        arguments = []
        if macro.default is not None:
            option = self._stream.option()
            arguments.append(_placed(macro.default, token) if option is None else option)
        while len(arguments) < macro.arguments:
            arguments.append(self._stream.argument())
        if token.depth < _MAX_DEPTH:
            self._substitute(macro, arguments, token)
        return True

    def _substitute(self, macro: _Macro, arguments: list[list[Token]], call: Token) -> None:
        self._stream.charge(len(macro.body), [call])
        for part in reversed(_placed(macro.body, call)):
            if part.kind != "parameter":
                self._stream.put_back([part])
            elif int(part.text[-1]) <= len(arguments):
                self._stream.put_back(arguments[int(part.text[-1]) - 1])

    def _define_command(self) -> None:
        name = spelled(self._stream.argument())
        count = spelled(self._stream.option() or [])
        default = self._stream.option()
        body = self._stream.argument()
        self._keep(name, _Macro(body, int(count) if count in list("123456789") else 0, default))

    def _define_primitive(self) -> None:
        name = spelled(self._stream.argument())
        signature: list[Token] = []
        while (
            len(signature) < 20 and not self._stream.next_is("{") and (token := self._stream.take())
        ):
            signature += [] if token.kind == "space" else [token]
        body = self._stream.argument()
        if all(token.kind == "parameter" for token in signature):
            self._keep(name, _Macro(body, len(signature)))

    def _define_alias(self) -> None:
        name = spelled(self._stream.argument())
        meaning = self._stream.argument()
        if spelled(meaning) == "=":
            meaning = self._stream.argument()
        self._keep(name, self._macros.get(spelled(meaning)) or _Macro(meaning))

    def _keep(self, name: str, macro: _Macro) -> None:
        # Names with "@" belong to the insides of a style, which are not text.
        is_internal = any(token.kind == "command" and "@" in token.text[1:] for token in macro.body)
        if name not in self._reserved and not is_internal:
            self._macros[name] = macro

    def _follow_switch(self, token: Token) -> bool:
        name = token.text
        for ending, state in (("true", True), ("false", False)):
            switch = name.removesuffix(ending)
            if switch != name and switch in self._switches and switch not in ("true", "false"):
                self._switches[switch] = state
                return True
        following = self._stream.peek()
        is_if_zero = name == "if" and following is not None and following.text.startswith("0")
        if is_if_zero or (name.startswith("if") and self._switches.get(name[2:]) is False):
            self._skip_branch("else", "fi")
        elif name == "else":
            self._skip_branch("fi")
        else:
            return False
        return True

    def _skip_branch(self, *ends: str) -> None:
        depth = 0
        while token := self._stream.take():
            if depth == 0 and token.is_command(*ends):
                return
            if token.kind == "command":
                opens = token.text.startswith("if") and token.text not in _NOT_CONDITIONALS
                depth += opens - (token.text == "fi")


def _placed(body: list[Token], call: Token) -> list[Token]:
    """A figure that a macro holds stands where the macro is used."""
    return [Token(token.kind, token.text, call.line, call.depth + 1) for token in body]
