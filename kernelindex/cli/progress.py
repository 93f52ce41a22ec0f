"""A progress bar on standard error, shown only in a terminal."""

from contextlib import AbstractContextManager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from kernelindex.cli.output import plain


class ProgressBar(AbstractContextManager["ProgressBar"]):
    def __init__(self) -> None:
        console = Console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,  # records stay on standard output
            disable=not console.is_terminal,
        )

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def show(self, label: str, done: int, total: int | None) -> None:
        """Draw the bar. A step with nothing done starts a new one."""
        if not done or not self._bar.task_ids:
            self.clear()
            self._bar.add_task(plain(label), total=None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def clear(self) -> None:
        """Take the bar away, so that a line can be printed."""
        for task in self._bar.task_ids:
            self._bar.stop()
            self._bar.remove_task(task)
