"""When a host may be asked again, and when it is not worth asking any more."""

import time
from collections import Counter
from collections.abc import Callable

import httpx

from kernelindex.model.errors import FetchError
from kernelindex.model.notes import Note
from kernelindex.sources.addresses import is_private
from kernelindex.sources.tokens import token_for

_MAX_WAIT_SECONDS = 330  # Hugging Face counts requests in windows of five minutes
_MAX_TOTAL_WAIT_SECONDS = 900
_MAX_FAILURES_IN_A_ROW = 3
_ARXIV = "arxiv.org"
_ARXIV_SPACING_SECONDS = 3  # arXiv's terms of use
_SPACING_SECONDS = 0.1


class Throttle:
    """Spaces requests, keeps the waits that hosts ask for, and remembers hosts given up on."""

    def __init__(self, note: Note, sleep: Callable[[float], None]) -> None:
        self._note, self._sleep = note, sleep
        self._next_turn: dict[str, float] = {}
        self._held_until: dict[bytes, float] = {}
        self._waited: dict[bytes, float] = {}
        self._failures: Counter[bytes] = Counter()
        self._given_up: dict[bytes, FetchError] = {}

    def await_turn(self, url: httpx.URL, *, patient: bool) -> None:
        """Wait until `url` may be requested, or raise `FetchError` if that would take too long."""
        host = url.netloc
        if host in self._given_up:
            raise self._given_up[host]
        held = self._held_until.get(host, 0) - time.monotonic()
        if held > (_MAX_WAIT_SECONDS if patient else 0):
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

    def hold_off(self, url: httpx.URL, seconds: float) -> None:
        until = time.monotonic() + seconds
        self._held_until[url.netloc] = max(self._held_until.get(url.netloc, 0), until)

    def succeeded(self, url: httpx.URL) -> None:
        del self._failures[url.netloc]

    def failed(self, url: httpx.URL) -> None:
        """Count a download whose every attempt failed."""
        self._failures[url.netloc] += 1
        if self._failures[url.netloc] >= _MAX_FAILURES_IN_A_ROW:
            self.give_up(url, FetchError(f"{url.host} keeps failing. Try again later."))

    def give_up(self, url: httpx.URL, error: FetchError) -> FetchError:
        """Remember the error, so that the host's other files fail at once."""
        self._given_up[url.netloc] = error
        return error


def rate_limit_error(url: httpx.URL, wait: float | None = None) -> FetchError:
    token = token_for(str(url))
    when = f"in {wait / 60:.0f} minutes" if wait and wait > _MAX_WAIT_SECONDS else "later"
    remedy = f", or set {token.variable} for a higher limit" if token and not token.value else ""
    return FetchError(f"{url.host} has reached its rate limit. Try again {when}{remedy}.")
