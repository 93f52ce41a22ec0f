import signal
from pathlib import Path

import click

from kernelindex.cli.options import db_option
from kernelindex.cli.output import warn


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8001,
    show_default=True,
    help="0 picks a free one.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. 0.0.0.0 shows the index to everyone who can reach it.",
)
@click.option(
    "--allow-host",
    metavar="NAME",
    multiple=True,
    help="Answer to this host name too, as a proxy on this machine needs. Repeatable.",
)
@db_option
def command(port: int, host: str, allow_host: tuple[str, ...], db: Path | None) -> None:
    """Serve the search site, read-only."""
    from kernelindex.index.index import Index
    from kernelindex.web.server import listen, serve

    with listen(host, port) as listener:
        # The site cannot write, so a new index is made, or an old one upgraded, before it starts.
        with Index(db, note=warn) as index:
            path = index.store.path
        # Stopping as on Ctrl-C removes a temporary copy of the index.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        serve(path, listener, warn, (host, *allow_host))
