import shlex
from pathlib import Path

import click

from kernelindex.cli.options import db_option
from kernelindex.cli.output import warn
from kernelindex.index.indexing import open_store
from kernelindex.index.publish import publish


@click.command("publish")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@db_option
def command(folder: Path, db: Path | None) -> None:
    """Write a read-only copy of the index that is fit for public hosting.

    It holds the claims of public sources, their corrections, and the figures and verdicts of their
    reruns: no private file, hidden claim, snapshot, recipe, command output or local path.
    """
    with open_store(db, warn) as store:
        published = publish(store, folder)
    for source, documents in sorted(published.withheld.items()):
        warn(
            f"Left out {documents:,} of {source}'s documents: private, not licensed for sharing, "
            "or at an address that may hold a token."
        )
    warn(f"Wrote {published.claims:,} claims. Serve them with:")
    warn(f"  kernelindex serve --db {shlex.quote(str(published.path))}")
