"""What `ingest` and `extract` share: their options, and how they speak of documents."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import click

from kernelindex.cli.output import warn
from kernelindex.index.extract import gather
from kernelindex.model.errors import InputError
from kernelindex.model.snapshot import Hints
from kernelindex.model.wording import counted
from kernelindex.sources.items import Item, Resolver
from kernelindex.sources.urls import hide_credentials

_Command = TypeVar("_Command", bound=Callable[..., Any])
_FAILURES_SHOWN = 20

_OPTIONS = (
    click.option("--ref", help="A branch, tag or commit, or a paper's version such as v2."),
    click.option("--history", is_flag=True, help="Read every earlier commit or version too."),
    click.option("--follow", is_flag=True, help="Read the page that each feed item links to."),
    click.option("--gpu", help="The GPU, where the document does not say."),
    click.option("--unit", help="The unit of columns that state none."),
    click.option("--baseline", help="The implementation that the others are compared with."),
    click.option("--subject", help="What was measured, where the document does not say."),
    click.option("--dtype", help="The data type, where the document does not say."),
    click.option("--operation", help="The family, such as gemm, where the document does not say."),
    click.option("--encoding", help="The encoding of text that is not Unicode, such as gb18030."),
    click.option("--reader", help="Use this reader instead of choosing by content."),
    click.option(
        "--mapping",
        type=click.Path(dir_okay=False, path_type=Path),
        help="A TOML file that says what each column means.",
    ),
    click.option(
        "--draft-mapping", is_flag=True, help="Print a mapping file for this table, and stop."
    ),
)


def target_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@contextmanager
def opened(
    targets: Iterable[str],
    ref: str | None,
    history: bool,
    follow: bool,
    mapping: Path | None,
    **stated: Any,
) -> Iterator[list[Item]]:
    """The targets' contents, with downloads and clones kept until the block ends."""
    if mapping:
        from kernelindex.readers.tables.mapping import load_mapping

        stated["mapping"] = load_mapping(mapping)
    with Resolver(ref, history, follow, warn) as lookup:
        yield gather(targets, lookup, Hints(**stated))


def changes_text(results: Iterable[object]) -> str:
    """What these results did to the index, as "3 claims added, 1 claim removed"; or nothing."""
    counts = dict.fromkeys(("added", "superseded", "removed"), 0)
    for result in results:
        for word in counts:
            counts[word] += getattr(result, word)
    return ", ".join(f"{counted(count, 'claim')} {word}" for word, count in counts.items() if count)


@dataclass
class Tally:
    """Counts documents as they are read, and says each note or fault once."""

    read: int = 0
    passed_over: int = 0
    _failures: dict[str, None] = field(default_factory=dict)
    _notes: set[str] = field(default_factory=set)

    def note(self, notes: Iterable[str]) -> None:
        text = "\n".join(f"  {note}" for note in notes)
        if text and text not in self._notes:
            self._notes.add(text)
            warn(text)

    def fail(self, message: str) -> None:
        if message not in self._failures and len(self._failures) < _FAILURES_SHOWN:
            warn(f"Skipped {message}")
        self._failures[message] = None

    def leftovers(self) -> str:
        """What was not read, as sentences to follow a summary."""
        sentences = []
        if self.passed_over:
            sentences.append(f" Passed over {counted(self.passed_over, 'file')} of other kinds.")
        if failures := len(self._failures):
            shown = f" (the first {_FAILURES_SHOWN} are named)" * (failures > _FAILURES_SHOWN)
            sentences.append(f" {counted(failures, 'file')} could not be read{shown}.")
        return "".join(sentences)

    def require_something(self, targets: Iterable[str]) -> None:
        if not self.read:
            raise InputError(
                f"{hide_credentials(', '.join(targets))}: found nothing to read.{self.leftovers()} "
                "Name a file to have it read whatever it is called."
            )
