"""Middleware that checks every request and response, on Datasette's pages as on ours."""

import csv
import io
import ipaddress
import re
from collections.abc import Awaitable, Callable, Iterable
from http.cookies import CookieError, SimpleCookie
from typing import Any

from datasette import Response

from kernelindex.web.downloads import csv_text
from kernelindex.web.http import Message, Receive, Send

_LONGEST_ADDRESS = 16_000
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
]


class Guard:
    """ASGI middleware. `allowed_hosts` are the names it answers to on loopback, or "*" for all."""

    def __init__(
        self,
        app: Callable[[Message, Receive, Send], Awaitable[None]],
        allowed_hosts: Iterable[str] = (),
    ) -> None:
        self._app = app
        self._hosts = {"localhost", *map(_host_name, allowed_hosts)}

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        send = _with_safety_headers(send)
        if refusal := self._host_refusal(scope) or _refusal(scope):
            await refusal.asgi_send(send)
            return None
        # Our own CSV is written safely, and is not sent a row at a time.
        if scope["path"].endswith(".csv") and scope["path"] != "/search.csv":
            send = _keeping_formulas_as_text(send)
        headers = [header for header in scope["headers"] if not _is_broken_cookie(*header)]
        return await self._app({**scope, "headers": headers}, receive, send)

    def _host_refusal(self, scope: Message) -> Any:
        """Refuse unknown host names, since a page can point its own at 127.0.0.1 to read us."""
        address, _ = scope.get("server") or ("", None)
        if "*" in self._hosts or not _is_loopback(address):
            return None
        host = _host_name(dict(scope["headers"]).get(b"host", b"localhost").decode("latin-1"))
        if host in self._hosts or host.endswith(".localhost") or _is_loopback(host):
            return None
        return Response.text(
            "This site does not answer to that name. Use localhost, or serve with --allow-host.",
            400,
        )


def _host_name(host: str) -> str:
    return re.sub(r":\d*$", "", host).strip("[]").rstrip(".").lower()


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def _refusal(scope: Message) -> Any:
    path = scope.get("raw_path") or b""
    if scope["method"] not in ("GET", "HEAD"):
        return Response.text("This site is read-only.", 405, {"allow": "GET, HEAD"})
    if len(path) + len(scope["query_string"]) > _LONGEST_ADDRESS:
        return Response.text("The address is too long. Shorten the query.", 414)
    # Datasette would answer "//host/" with a redirect to that host.
    if not path.isascii() or path.startswith((b"//", b"/\\")):
        return Response.text("The address is not valid.", 400)
    return None


def _is_broken_cookie(name: bytes, value: bytes) -> bool:
    # Other programs on one host share its cookies, and Datasette fails on some of theirs.
    try:
        if name == b"cookie":
            SimpleCookie().load(value.decode("latin-1"))
    except CookieError:
        return True
    return False


def _with_safety_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message = {**message, "headers": [*message["headers"], *_HEADERS]}
        await send(message)

    return sending


def _keeping_formulas_as_text(send: Send) -> Send:
    """Escape formulas in Datasette's CSV, which it sends one whole row to a message."""
    is_csv = False

    async def sending(message: Message) -> None:
        nonlocal is_csv
        if message["type"] == "http.response.start":
            media_type = dict(map(tuple, message["headers"])).get(b"content-type", b"")
            is_csv = media_type.startswith((b"text/csv", b"text/plain"))
        elif is_csv:
            rows = csv.reader(io.StringIO(message["body"].decode(), newline=""))
            message = {**message, "body": csv_text(rows).encode()}
        await send(message)

    return sending
