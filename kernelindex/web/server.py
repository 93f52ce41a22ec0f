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

from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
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
    """A Datasette that serves this index; its `app()` is the ASGI application."""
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
    # Without this, each reply on a kept connection waits 40 ms for an acknowledgement.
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
    path: Path, listener: socket.socket, note: Note, allowed_hosts: Iterable[str] = ()
) -> None:
    """Serve until interrupted."""
    is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    datasette = create_datasette(path, allowed_hosts if is_local else ["*"])
    site = plugin.site_of(datasette)
    if site is None:
        raise InputError(f"{path} is not a KernelIndex index. Check --db.")
    with closing(site), suppress(KeyboardInterrupt):
        results = site.index.search()
        results.facets()  # loads what the first visitor would otherwise wait for
        note(f"Serving {results.total:,} claims at {address_of(listener)} (Ctrl-C stops it)")
        create_server(datasette).run([listener])
