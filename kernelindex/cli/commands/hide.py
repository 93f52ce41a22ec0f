from pathlib import Path

import click

from kernelindex.cli.options import db_option
from kernelindex.cli.output import warn
from kernelindex.index.indexing import finish_indexing, open_store


@click.command("hide")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--note", help="Why, for whoever reads the claim.")
@click.option("--undo", is_flag=True, help="Show the claims again.")
@db_option
def command(ids: tuple[str, ...], note: str | None, undo: bool, db: Path | None) -> None:
    """Keep false claims out of searches. Their ids still resolve, and `hidden:yes` finds them."""
    with open_store(db, warn) as store:
        with store.writing():
            claims = [store.correct(claim_id, {"hidden": not undo}, note) for claim_id in ids]
        finish_indexing(store)
    warn(f"{'Showing' if undo else 'Hid'} {', '.join(claim.id for claim in claims)}.")
