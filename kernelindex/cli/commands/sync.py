from contextlib import ExitStack
from pathlib import Path

import click

from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_records, say, warn
from kernelindex.cli.progress import ProgressBar
from kernelindex.cli.targets import changes_text
from kernelindex.index.indexing import open_store
from kernelindex.index.sync import Synced, sync
from kernelindex.model.wording import counted
from kernelindex.sources.http import Fetcher
from kernelindex.sources.pull.saved import Saver
from kernelindex.sources.pull.session import Session
from kernelindex.sources.pull.tasks import folder_tasks, network_tasks

_LINES_SHOWN = 5
_SOME_FAILED, _ALL_FAILED = 1, 2


@click.command("sync")
@click.argument("names", metavar="[SOURCE]...", nargs=-1)
@click.option("--latest", is_flag=True, help="Pull upstream's newest instead of the pins.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write the files to this folder, with a manifest.",
)
@click.option(
    "--from",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Read a saved folder instead of the network.",
)
@click.option("--verbose", "-v", is_flag=True, help="Print every note on rows left out.")
@db_option
@json_option
def command(
    names: tuple[str, ...],
    latest: bool,
    save: Path | None,
    folder: Path | None,
    verbose: bool,
    db: Path | None,
    as_json: bool,
) -> None:
    """Pull the known sources: those named, or all that are openly licensed.

    SOURCE is a name that `kernelindex sources` lists, NAME:PART, a pattern such as '*-paper',
    or an entry of your own in a .toml file.
    """
    if latest and folder:
        raise click.UsageError("--from reads what was saved. Give --latest when you save.")
    results = []
    with ExitStack() as stack:
        if folder:
            tasks = folder_tasks(names, folder)
        else:
            fetcher = stack.enter_context(Fetcher(note=warn))
            tasks = network_tasks(names, stack.enter_context(Session(fetcher, latest)))
        saver = Saver(save) if save else None
        store = stack.enter_context(open_store(db, warn))
        bar = stack.enter_context(ProgressBar())
        for result in sync(store, tasks, saver, bar.show):
            bar.clear()
            results.append(result)
            _report(result, as_json, verbose)
    (warn if as_json else say)(_summary(results))
    if any(result.errors for result in results):
        worked = any(result.documents for result in results)
        click.get_current_context().exit(_SOME_FAILED if worked else _ALL_FAILED)


def _changes(results: list[Synced]) -> str:
    documents = counted(sum(result.documents for result in results), "document")
    return f"{documents}, {changes_text(results) or 'nothing new'}"


def _report(result: Synced, as_json: bool, verbose: bool) -> None:
    if as_json:
        print_records([result])
    elif result.documents:
        say(f"{result.source}: {_changes([result])}")
    kinds = {
        "  ": result.notes,
        "Skipped ": result.skipped,
        f"Error in {result.source}: ": result.errors,
    }
    for prefix, messages in kinds.items():
        shown = messages if verbose else messages[:_LINES_SHOWN]
        for message in shown:
            warn(prefix + message)
        if more := len(messages) - len(shown):
            warn(f"  And {more:,} more, which --verbose shows.")


def _summary(results: list[Synced]) -> str:
    summary = (
        f"Synced {counted(sum(bool(r.documents) for r in results), 'source')}: {_changes(results)}."
    )
    if skipped := sum(len(result.skipped) for result in results):
        summary += f" Skipped {counted(skipped, 'file')}."
    if failed := [result.source for result in results if result.errors]:
        summary += f" Errors in: {', '.join(failed)}."
    return summary
