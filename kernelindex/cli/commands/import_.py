from pathlib import Path

import click

from kernelindex.cli.options import db_option
from kernelindex.cli.output import say, warn
from kernelindex.index.indexing import finish_indexing, open_store
from kernelindex.index.share import holds_only_starter_claims, import_export
from kernelindex.model.wording import counted
from kernelindex.rerun.bundle import import_result, is_bundle_result
from kernelindex.rerun.result import report_text
from kernelindex.store.transfer.lines import counts_text


@click.command("import")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--name", help="Whose it is, for the result of a bundle that someone else wrote.")
@db_option
def command(file: Path, name: str | None, db: Path | None) -> None:
    """Merge an export, or the result of a rerun bundle, into the index. Nothing in it is run."""
    with open_store(db, warn) as store:
        if is_bundle_result(file):
            rerun, is_new = import_result(store, file, name)
            say(report_text(rerun))
            warn("Added 1 rerun." if is_new else "The index already holds this rerun.")
            return
        added = import_export(store, file, keep_times=holds_only_starter_claims(store))
        finish_indexing(store)
    warn(f"Added {counts_text(added)}.")
    if added["hide"]:
        warn(f"It hides {counted(added['hide'], 'claim')}. Search for hidden:yes to list them.")
    if added["ignored_hide"]:
        warn(
            f"It would hide or unhide {counted(added['ignored_hide'], 'claim')} that you already "
            "had. That was not done; use `kernelindex hide` if you agree."
        )
    if added["outdated"]:
        warn(
            f"Newer versions in it superseded or removed {added['outdated']:,} of the claims here."
        )
