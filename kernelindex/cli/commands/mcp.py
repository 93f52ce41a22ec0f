from importlib.util import find_spec
from pathlib import Path

import click

from kernelindex.cli.options import db_option
from kernelindex.cli.output import warn
from kernelindex.index.index import Index
from kernelindex.model.errors import InputError


@click.command("mcp")
@db_option
def command(db: Path | None) -> None:
    """Offer search, show, compare and cite to an assistant, read-only, over standard I/O."""
    if find_spec("mcp") is None:
        raise InputError('This needs the mcp extra. In the checkout, run: pip install ".[mcp]"')
    from kernelindex.mcp_server import create_server

    Index(db, note=warn).close()  # a new index is created before it is opened for reading
    with Index(db, read_only=True) as index:
        create_server(index).run("stdio")
