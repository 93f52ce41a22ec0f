import getpass
import sys
from pathlib import Path

import click

from kernelindex.cli.options import db_option
from kernelindex.cli.output import warn
from kernelindex.index.index import Index
from kernelindex.index.share import encode, write_export
from kernelindex.store.transfer.dump import dump
from kernelindex.store.transfer.lines import counts_text


def _login() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


@click.command("export")
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The file to write: compressed if it ends in .gz, standard output if it is -.",
)
@click.option("--query", help="Only these claims, with those they rest on or replace.")
@click.option("--name", default=_login, help="Whose reruns these are. Default: your login name.")
@db_option
def command(output: Path, query: str | None, name: str | None, db: Path | None) -> None:
    """Write claims, history, corrections, recipes and reruns for another index to import.

    Private files are included. To share with the public, use `publish`.
    """
    with Index(db, note=warn) as index:
        rows = None if query is None else index.search(query).rows()
        stream = dump(index.store, rows, runner=name and name.encode("utf-8", "replace").decode())
        if output == Path("-"):
            sys.stdout.buffer.writelines(map(encode, stream))
        else:
            warn(f"Wrote {counts_text(write_export(index.store, stream, output))} to {output}.")
