"""Rules for each host: whether it is private, which token it gets, and how often it is asked."""

import ipaddress
import os
import re
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernelindex.model.errors import FetchError, InputError
from kernelindex.model.notes import Note

if TYPE_CHECKING:  # git needs the tokens, and should not wait for httpx to load
    from httpx import URL

# A host name's addresses; none where it cannot be looked up.
HostLookup = Callable[[str], list[str]]

_LOOKUP_SECONDS = 4

_MAX_WAIT_SECONDS = 330  # Hugging Face counts requests in windows of five minutes
_MAX_TOTAL_WAIT_SECONDS = 900
_MAX_FAILURES_IN_A_ROW = 3
_ARXIV = "arxiv.org"
_ARXIV_SPACING_SECONDS = 3  # arXiv's terms of use
_SPACING_SECONDS = 0.1


def system_lookup(host: str) -> list[str]:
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


def no_lookup(host: str) -> list[str]:
    return []


def is_private(host: str, resolve: HostLookup = no_lookup) -> bool:
    """Whether the host may be this machine or one on its own network."""
    return any(not _is_public(address) for address in _addresses(host, resolve))


def is_wholly_private(host: str, resolve: HostLookup) -> bool:
    """Like `is_private`, but a public site cannot qualify by listing one private address."""
    addresses = _addresses(host, resolve)
    return bool(addresses) and not any(_is_public(address) for address in addresses)


def _addresses(host: str, resolve: HostLookup) -> list[str]:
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


@dataclass(frozen=True)
class Token:
    variable: str
    addresses: re.Pattern[str]

    @property
    def value(self) -> str:
        """Empty where it is not set."""
        value = os.environ.get(self.variable, "").strip()
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"{self.variable} holds characters that no token has. Set it again.")
        return value


GITHUB_TOKEN = Token(
    "GITHUB_TOKEN", re.compile(r"https://(?:api\.github|(?:raw|media)\.githubusercontent)\.com/")
)
# Not the Hub's web pages: what is read without a token is known to be public.
HF_TOKEN = Token(
    "HF_TOKEN",
    re.compile(
        r"https://(?:datasets-server\.huggingface\.co/|huggingface\.co/(?:api|[^?]+/resolve)/)"
    ),
)


def token_for(url: str) -> Token | None:
    return next((token for token in (GITHUB_TOKEN, HF_TOKEN) if token.addresses.match(url)), None)


class Throttle:
    """Spaces requests, keeps the waits that hosts ask for, and remembers hosts given up on."""

    def __init__(self, note: Note, sleep: Callable[[float], None]) -> None:
        self._note, self._sleep = note, sleep
        self._next_turn: dict[str, float] = {}
        self._held_until: dict[bytes, float] = {}
        self._waited: dict[bytes, float] = {}
        self._failures: Counter[bytes] = Counter()
        self._given_up: dict[bytes, FetchError] = {}

    def await_turn(self, url: "URL", *, retry: bool) -> None:
        """Wait until `url` may be requested, or raise `FetchError` if that would take too long."""
        host = url.netloc
        if host in self._given_up:
            raise self._given_up[host]
        held = self._held_until.get(host, 0) - time.monotonic()
        if held > (_MAX_WAIT_SECONDS if retry else 0):
            raise rate_limit_error(url, held)
        if held > _ARXIV_SPACING_SECONDS:
            self._waited[host] = self._waited.get(host, 0) + held
            if self._waited[host] > _MAX_TOTAL_WAIT_SECONDS:
                raise self.give_up(url, rate_limit_error(url))
            self._note(f"Waiting {held:.0f} s for {url.host}.")
        self._held_until.pop(host, None)
        # arXiv's hosts share their spacing, though one may refuse while another answers.
        site = _ARXIV if f".{url.host}".endswith(f".{_ARXIV}") else host.decode()
        if (wait := max(held, self._next_turn.get(site, 0) - time.monotonic())) > 0:
            self._sleep(wait)
        spacing = _ARXIV_SPACING_SECONDS if site == _ARXIV else _SPACING_SECONDS
        self._next_turn[site] = time.monotonic() + (0 if is_private(url.host) else spacing)

    def hold_off(self, url: "URL", seconds: float) -> None:
        until = time.monotonic() + seconds
        self._held_until[url.netloc] = max(self._held_until.get(url.netloc, 0), until)

    def succeeded(self, url: "URL") -> None:
        del self._failures[url.netloc]

    def failed(self, url: "URL") -> None:
        """Count a download whose every attempt failed."""
        self._failures[url.netloc] += 1
        if self._failures[url.netloc] >= _MAX_FAILURES_IN_A_ROW:
            self.give_up(url, FetchError(f"{url.host} keeps failing. Try again later."))

    def give_up(self, url: "URL", error: FetchError) -> FetchError:
        """Remember the error, so that the host's other files fail at once."""
        self._given_up[url.netloc] = error
        return error


def rate_limit_error(url: "URL", wait: float | None = None) -> FetchError:
    token = token_for(str(url))
    when = f"in {wait / 60:.0f} minutes" if wait and wait > _MAX_WAIT_SECONDS else "later"
    remedy = f", or set {token.variable} for a higher limit" if token and not token.value else ""
    return FetchError(f"{url.host} has reached its rate limit. Try again {when}{remedy}.")
