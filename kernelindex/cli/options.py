"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernelindex.cli.output import warn

if TYPE_CHECKING:
    from kernelindex.index.index import Index

db_option = click.option(
    "--db",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The index file. Default: $KERNELINDEX_DB, else in your data folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON record a line.")
as_of_option = click.option(
    "--as-of", metavar="DATE", help="Answer as the index stood at the end of this day (UTC)."
)


def open_index(db: Path | None) -> "Index":
    """Open the index that `--db` names. Commands that need none never load it."""
    from kernelindex.index.index import Index

    return Index(db, note=warn)
