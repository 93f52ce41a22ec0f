"""The Datasette hooks. They do nothing unless Datasette's only file is a KernelIndex index.

Datasette loads this module wherever KernelIndex is installed, so it imports the site lazily.
"""

# mypy: allow-untyped-decorators

import sqlite3
from collections.abc import Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from datasette import hookimpl

if TYPE_CHECKING:
    from kernelindex.web.site import Site

# The store's application id. Importing it would load numpy for every Datasette user.
_INDEX_MARK = int.from_bytes(b"KIDX")


def _is_index(path: Path) -> bool:
    # On a read-only disk, a database in WAL mode opens only as immutable.
    for options in ("mode=ro", "immutable=1"):
        uri = f"{path.resolve().as_uri()}?{options}"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as file:
            return bool(file.execute("PRAGMA application_id").fetchone() == (_INDEX_MARK,))
    return False


def site_of(datasette: Any) -> "Site | None":
    """Return the site that this Datasette serves, setting it up on the first call."""
    if not hasattr(datasette, "kernelindex_site"):
        datasette.kernelindex_site = None
        if len(datasette.files) == 1 and _is_index(Path(datasette.files[0])):
            from kernelindex.web.site import Site

            datasette.kernelindex_site = Site(datasette, Path(datasette.files[0]))
    site: Site | None = datasette.kernelindex_site
    return site


@hookimpl
def register_routes(datasette: Any) -> list[tuple[str, Any]]:
    site = site_of(datasette)
    return site.routes() if site else []


@hookimpl
def asgi_wrapper(datasette: Any) -> Any:
    site = site_of(datasette)
    if site is None:
        return lambda app: app
    from kernelindex.web.guard import Guard

    hosts = (datasette.plugin_config("kernelindex") or {}).get("allowed_hosts", [])
    return partial(Guard, allowed_hosts=["*"] if site.index.is_published else hosts)


@hookimpl
def prepare_connection(conn: sqlite3.Connection, database: str, datasette: Any) -> None:
    site = site_of(datasette)
    if site and database == site.views.name:
        from kernelindex.store.browse import restrict

        restrict(conn)


@hookimpl(wrapper=True)
def handle_exception(
    datasette: Any, request: Any, exception: Exception
) -> Generator[None, list[Any], list[Any]]:
    # Datasette runs every handler offered, and its own prints a long traceback for each 404.
    handlers = yield
    site = site_of(datasette)
    return [site.error_page(request, exception)] if site else handlers


@hookimpl
def render_cell(value: Any, column: str, table: str | None, datasette: Any) -> Any:
    if (table, column) != ("claims", "id") or site_of(datasette) is None:
        return None
    from markupsafe import Markup

    return Markup('<a href="/claim/{0}">{0}</a>').format(value)
