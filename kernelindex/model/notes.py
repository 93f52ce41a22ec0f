"""How a job tells the user what it is doing, without knowing who listens."""

from collections.abc import Callable

# Takes one line: progress, a warning, how a document was read or what was skipped.
Note = Callable[[str], None]
# Takes what is being worked on, the steps done, and how many there are, if that is known.
Progress = Callable[[str, int, int | None], None]


def ignore(*arguments: object) -> None:
    """The note, or other callback, for a caller that wants none."""
