from pathlib import Path

import click

from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_claim, warn
from kernelindex.index.edit import parse_changes
from kernelindex.index.indexing import finish_indexing, open_store


@click.command("correct")
@click.argument("claim_id", metavar="ID")
@click.argument("edits", metavar="FIELD=VALUE...", nargs=-1, required=True)
@click.option("--note", help="Why, for whoever reads the claim.")
@json_option
@db_option
def command(
    claim_id: str, edits: tuple[str, ...], note: str | None, as_json: bool, db: Path | None
) -> None:
    """Correct a claim's fields. The edit shows as yours and outlasts re-ingesting.

    An empty value means unknown: `gpu=`. A shape is written `shape=M=4096,N=1024`.
    """
    changes = parse_changes(edits)
    with open_store(db, warn) as store:
        store.correct(claim_id, changes, note)
        finish_indexing(store)
        print_claim(store.claim(claim_id), as_json)
