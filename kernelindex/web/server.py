"""Run the site."""

import errno
import ipaddress
import socket
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import uvicorn
from datasette.app import Datasette
from datasette.plugins import pm

from kernelindex.index.index import Index
from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note, ignore
from kernelindex.web import plugin

_SETTINGS = {
    "allow_download": False,
    "sql_time_limit_ms": 1000,
    "num_sql_threads": 2,
    # Each suggestion is one more scan of every claim.
    "suggest_facets": False,
    "default_cache_ttl": 0,
}
_SHUTDOWN_SECONDS = 2


def create_datasette(path: Path, allowed_hosts: Iterable[str] = ()) -> Any:
    """Make a Datasette that serves this index. Its `app()` is the ASGI application."""
    if not pm.is_registered(plugin):  # as in a checkout that is not installed
        pm.register(plugin)
    plugins = {"kernelindex": {"allowed_hosts": list(allowed_hosts)}}
    metadata = {"title": "KernelIndex", "plugins": plugins}
    return Datasette([str(path)], settings=_SETTINGS, metadata=metadata)


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError) as error:
        raise InputError(f"--host {host!r} is not a known name or address.") from error
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            problem = (
                f"Port {port} is in use. Stop the program that has it, or give another --port."
            )
        elif error.errno == errno.EACCES:
            problem = f"You may not listen on port {port}. Give a --port above 1023."
        else:
            problem = f"Cannot listen on {host}: {error.strerror}. Check --host."
        raise InputError(problem) from error
    # Without this, each response on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(datasette: Any) -> uvicorn.Server:
    config = uvicorn.Config(
        datasette.app(),
        log_level="warning",
        lifespan="on",
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)


def serve(
    path: Path | str | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8001,
    allowed_hosts: Iterable[str] = (),
    note: Note = ignore,
) -> None:
    """Serve an index's site, read-only, until the process is interrupted.

    Args:
        path: The index file, as `Index` takes it.
        host: The address to listen on. 0.0.0.0 shows the index to everyone who can reach it.
        port: 0 picks a free one.
        allowed_hosts: More host names to answer to, as a proxy on this machine needs.
        note: Called with the site's address, once it is ready.
    """
    with listen(host, port) as listener:
        # The site cannot write, so a new index is made, or an old one upgraded, before it starts.
        with Index(path, note=note) as index:
            path = index.path
        is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        datasette = create_datasette(path, (host, *allowed_hosts) if is_local else ["*"])
        site = plugin.site_of(datasette)
        if site is None:
            raise InputError(f"{path} is not a KernelIndex index. Check --db.")
        with closing(site), suppress(KeyboardInterrupt):
            results = site.index.search()
            results.facets()  # loads what the first visitor would otherwise wait for
            note(f"Serving {results.total:,} claims at {address_of(listener)} (Ctrl-C stops it)")
            create_server(datasette).run([listener])
