"""Tell public addresses from private ones, and keep credentials out of URLs."""

import ipaddress
import re
import socket
import threading
from collections.abc import Callable

from kernelindex.sources.queries import split_query

# A host name's addresses; none where it cannot be looked up.
Resolver = Callable[[str], list[str]]

_LOOKUP_SECONDS = 4
_URL_WITH_QUERY = re.compile(
    r"(?P<base>(?:://|\w\.\w+/)[^\s?]{0,2000}+)\?(?P<query>\S+?)(?=['\"]?[:,.]?(?:\s|$))"
)


def system_resolver(host: str) -> list[str]:
    """Ask the system, in a thread, since a look-up has no time-out of its own."""
    found: list[str] = []

    def look_up() -> None:
        try:
            found.extend(str(entry[4][0]) for entry in socket.getaddrinfo(host, None))
        except (OSError, UnicodeError):
            return

    thread = threading.Thread(target=look_up, daemon=True)
    thread.start()
    thread.join(_LOOKUP_SECONDS)
    return list(found)


def no_resolver(host: str) -> list[str]:
    return []


def is_private(host: str, resolve: Resolver = no_resolver) -> bool:
    """Whether the host may be this machine or one on its own network."""
    return any(not _is_public(address) for address in _addresses(host, resolve))


def is_wholly_private(host: str, resolve: Resolver) -> bool:
    """Like `is_private`, but a public site cannot qualify by listing one private address."""
    addresses = _addresses(host, resolve)
    return bool(addresses) and not any(_is_public(address) for address in addresses)


def _addresses(host: str, resolve: Resolver) -> list[str]:
    host = host.lower().rstrip(".")
    if host == "localhost" or host.endswith(".localhost"):
        return ["127.0.0.1"]
    try:
        return [str(ipaddress.ip_address(host))]
    except ValueError:
        pass
    try:
        # Sockets also accept one decimal number, hexadecimal and short forms.
        return [socket.inet_ntoa(socket.inet_aton(host))]
    except (OSError, ValueError):
        return resolve(host)


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not address.is_multicast


def hide_credentials(text: str) -> str:
    """The text with no user, password or unlisted parameter in any URL."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return _URL_WITH_QUERY.sub(_with_shown_query, text)


def _with_shown_query(url: re.Match[str]) -> str:
    shown = split_query(url["query"]).shown
    return f"{url['base']}?{shown}" if shown else url["base"]
