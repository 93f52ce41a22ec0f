from functools import partial
from pathlib import Path
from typing import Any

import click

from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_records, say, warn
from kernelindex.cli.progress import ProgressBar
from kernelindex.cli.targets import Tally, changes_text, opened, target_options
from kernelindex.index import extract
from kernelindex.index.indexing import open_store
from kernelindex.index.ingest import Outcome, ingest
from kernelindex.model.wording import counted
from kernelindex.sources.items import Found


@click.command("ingest")
@click.argument("targets", metavar="TARGET...", nargs=-1, required=True)
@target_options
@db_option
@json_option
def command(
    targets: tuple[str, ...], draft_mapping: bool, db: Path | None, as_json: bool, **options: Any
) -> None:
    """Add a file, folder, git repository, URL, arXiv id, DOI or feed."""
    tally = Tally()
    outcomes = []
    with opened(targets, **options) as items:
        if draft_mapping:
            say(extract.draft_mapping(items, warn).rstrip())
            return
        is_alone = sum(isinstance(item, Found) for item in items) == 1
        with open_store(db, warn) as store, ProgressBar() as bar:
            for outcome in ingest(store, items, partial(bar.show, "Reading")):
                outcomes.append(outcome)
                if as_json or outcome.error or outcome.notes or changes_text([outcome]):
                    bar.clear()
                if as_json:
                    print_records([outcome])
                elif changes := changes_text([outcome]):
                    gone = "no longer exists; " if outcome.result == "vanished" else ""
                    say(f"{outcome.name}: {gone}{changes}")
                _count(outcome, tally, is_alone=is_alone)
    if not any(outcome.removed for outcome in outcomes):
        tally.require_something(targets)
    (warn if as_json else say)(_summary(outcomes, tally))


def _count(outcome: Outcome, tally: Tally, *, is_alone: bool) -> None:
    if outcome.error:
        tally.fail(outcome.error)
    elif outcome.result == "passed_over":
        tally.passed_over += 1
    elif outcome.result != "vanished":
        tally.read += 1
        if is_alone or outcome.added or outcome.kept:
            tally.note(outcome.notes)


def _summary(outcomes: list[Outcome], tally: Tally) -> str:
    if changes := changes_text(outcomes):
        result = changes
    elif kept := sum(outcome.kept for outcome in outcomes):
        result = f"nothing new; {counted(kept, 'claim')} read again"
    elif any(outcome.result == "unchanged" for outcome in outcomes):
        result = "nothing new"
    else:
        result = "no claims found"
    documents = {outcome.document for outcome in outcomes if outcome.result != "vanished"} - {None}
    versions = f" in {counted(tally.read, 'version')}" if tally.read > len(documents) else ""
    return f"Read {counted(len(documents), 'document')}{versions}: {result}.{tally.leftovers()}"
