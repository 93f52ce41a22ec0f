"""Download politely: with limits, retries, spacing and a cache."""

import json
import re
import time
import urllib.request
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any, cast

import httpx

from kernelindex.model.errors import FetchError, LimitError, OfflineError
from kernelindex.model.limits import MAX_FILE_BYTES, MIB
from kernelindex.model.notes import Note, ignore
from kernelindex.model.origin import is_web_link
from kernelindex.sources import hosts
from kernelindex.sources.cache import DownloadCache
from kernelindex.sources.urls import hide_credentials

_ATTEMPTS = 4
_MAX_REDIRECTS = 10
_MAX_PAGES = 1_000
_TIMEOUT = httpx.Timeout(30, connect=5)
_PASSING_FAULTS = {408, 429, 500, 502, 503, 504}

_GRACE_SECONDS = 120
_SLOWEST_BYTES_PER_SECOND = 10_000
_UNSTATED_RATE_LIMIT_SECONDS = 60


class StatusError(FetchError):
    """The server answered, but not with the document."""

    def __init__(self, url: str, status: int) -> None:
        remedy = "Try again later." if status in _PASSING_FAULTS else "Check the address."
        # The Hub answers 401 alike for a gated, a private and a misspelt repository.
        if status in (401, 403) and hosts.token_for(url) is hosts.HF_TOKEN:
            remedy = (
                "If it is gated or private, get access on its page and set HF_TOKEN to a valid "
                "token of that account. Otherwise check the address."
            )
        reason = httpx.codes.get_reason_phrase(status)
        super().__init__(f"{url}: the server answered {status} {reason}. {remedy}")
        self.status = status

    @property
    def gone(self) -> bool:
        return self.status in (404, 410)


@dataclass(frozen=True)
class Response:
    """A complete download. `url` is where the redirects ended; header names are lower-case."""

    url: str
    headers: Mapping[str, str]
    data: bytes = field(repr=False)

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def link(self, relation: str) -> str | None:
        """A target of the Link header, such as the `next` page."""
        found = httpx.Response(200, headers={"link": self.headers.get("link", "")}).links
        return str(httpx.URL(self.url).join(found[relation]["url"])) if relation in found else None

    def json(self) -> Any:
        try:
            return json.loads(self.data)
        except (ValueError, RecursionError) as error:
            got = "a web page" if self.data.lstrip()[:1] == b"<" else "something else"
            raise FetchError(
                f"{hide_credentials(self.url)}: expected JSON, got {got}. Try again later."
            ) from error


class Fetcher(AbstractContextManager["Fetcher"]):
    """Makes one request at a time. `note` is told of waits."""

    def __init__(
        self,
        transport: httpx.BaseTransport | None = None,
        *,
        resolve: hosts.HostLookup | None = None,
        note: Note = ignore,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        # A given transport decides for itself where names lead, and so does a proxy.
        self._resolve = resolve or (hosts.no_lookup if transport else hosts.system_lookup)
        self._connects_directly = transport is None and not urllib.request.getproxies()
        self._throttle = hosts.Throttle(note, sleep)
        self._cache = DownloadCache()
        self._reached: set[bytes] = set()
        self._opened_by_token: set[str] = set()
        agent = f"kernelindex/{version('kernelindex')}"
        headers = {"user-agent": agent, "accept-encoding": "gzip"}
        self._client = httpx.Client(transport=transport, timeout=_TIMEOUT, headers=headers)

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()
        self._cache.prune()

    def get(
        self,
        url: str,
        *,
        params: Mapping[str, str | int] | None = None,
        accept: str = "*/*",
        limit: int = MAX_FILE_BYTES,
        linked_from: str | None = None,
        retry: bool = True,
    ) -> Response:
        """Download `url`. Give `linked_from` where a document, not the user, supplied it.

        Turn `retry` off where another host will do: a fault is then not waited out either.
        """
        target = _parse(url).copy_merge_params(params) if params else _parse(url)
        previous = httpx.URL(linked_from) if linked_from else None
        token = hosts.token_for(str(previous or target))
        has_token = bool(token and token.value)
        for _ in range(_MAX_REDIRECTS + 1):
            if previous is not None:
                self._refuse_private_hop(previous, target)
            # Once another site has chosen the address, the token stays at home.
            token = token if hosts.token_for(str(target)) is token else None
            outcome = self._request_with_retries(target, accept, limit, token, retry)
            if isinstance(outcome, Response):
                if has_token:
                    self._opened_by_token.add(outcome.url)
                return outcome
            previous, target = target, outcome
        raise FetchError(f"{_shown(_parse(url))}: redirects without end. Check the address.")

    def get_if_present(self, url: str) -> Response | None:
        """Like `get`, but None where the server says that there is no such document."""
        try:
            return self.get(url)
        except StatusError as error:
            if error.gone:
                return None
            raise

    def pages(
        self, url: str, *, params: Mapping[str, str | int] | None = None, accept: str = "*/*"
    ) -> Iterator[Response]:
        """Each page of a listing that continues through `Link: rel="next"`."""
        response = self.get(url, params=params, accept=accept)
        seen = {response.url}
        yield response
        while following := response.link("next"):
            if following in seen or len(seen) >= _MAX_PAGES:
                raise FetchError(f"{url}: its pages never end. Try again later.")
            seen.add(following)
            response = self.get(following, accept=accept, linked_from=response.url)
            yield response

    def is_private(self, url: str) -> bool:
        """Whether the URL leads to this machine or its own network, or was read with a token."""
        return url in self._opened_by_token or hosts.is_private(_parse(url).host, self._resolve)

    def _refuse_private_hop(self, source: httpx.URL, target: httpx.URL) -> None:
        leads_inside = hosts.is_private(target.host, self._resolve)
        if leads_inside and not hosts.is_wholly_private(source.host, self._resolve):
            raise FetchError(
                f"{_shown(source)}: leads to the private address {target.host}, which is not "
                "followed. If you trust it, name that address yourself."
            )

    def _request_with_retries(
        self, url: httpx.URL, accept: str, limit: int, token: hosts.Token | None, retry: bool
    ) -> Response | httpx.URL:
        attempt = 0
        while True:
            attempt += 1
            is_last = attempt == _ATTEMPTS or not retry
            self._throttle.await_turn(url, retry=retry)
            is_new = url.netloc not in self._reached
            if is_new and self._connects_directly and not self._resolve(url.host):
                raise self._unreachable(url, "its name cannot be looked up")
            try:
                return self._request(url, accept, limit, token)
            except httpx.InvalidURL as error:
                raise FetchError(f"{_shown(url)}: redirects to a malformed address.") from error
            except StatusError as error:
                if error.status not in _PASSING_FAULTS:
                    raise
                if is_last and error.status == 429:
                    raise self._throttle.give_up(url, hosts.rate_limit_error(url)) from error
                if is_last:
                    if error.status != 500:  # which is about one document, not the host
                        self._throttle.failed(url)
                    raise
            except (httpx.TransportError, _BrokenTransferError) as error:
                if is_new and _never_connected(error):
                    raise self._unreachable(url, str(error) or "no answer") from error
                if is_last:
                    self._throttle.failed(url)
                    reason = str(error) or "timed out"
                    raise FetchError(f"{_shown(url)}: {reason}. Try again later.") from error
            self._throttle.hold_off(url, 2 ** (attempt - 1))

    def _request(
        self, url: httpx.URL, accept: str, limit: int, token: hosts.Token | None
    ) -> Response | httpx.URL:
        """The response, or where it redirects to."""
        headers = {"accept": accept}
        if token and token.value:
            headers["authorization"] = f"Bearer {token.value}"
        shown, key = _shown(url), f"{accept} {url}"
        address = str(url.copy_with(userinfo=b""))
        cached = self._cache.get(key)
        if cached and len(cached.data) <= limit:
            headers["if-none-match"] = cached.headers["etag"]
        with self._client.stream("GET", url, headers=headers) as response:
            self._reached.add(url.netloc)
            status, wait = response.status_code, _requested_wait(response)
            if wait is not None:
                self._throttle.hold_off(url, wait)
            if status == 304 and cached:
                self._throttle.succeeded(url)
                return Response(address, cached.headers, cached.data)
            if response.has_redirect_location:
                return _parse(response.headers["location"], base=url)
            if status == 401 and token is hosts.GITHUB_TOKEN and token.value:
                raise FetchError("GitHub refused GITHUB_TOKEN. Renew it or unset it.")
            if status != 200:
                # GitHub also answers 403 when a rate limit is reached.
                raise StatusError(shown, 429 if status == 403 and wait is not None else status)
            data = _read_body(response, shown, limit)
        self._throttle.succeeded(url)
        received = dict(response.headers.items())
        self._cache.put(key, received, data)
        return Response(address, received, data)

    def _unreachable(self, url: httpx.URL, reason: str) -> FetchError:
        kind = FetchError if self._reached or hosts.is_private(url.host) else OfflineError
        error = kind(f"Cannot reach {url.host}: {reason}. Check the address and your network.")
        return self._throttle.give_up(url, error)


def _parse(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text)
        usable = is_web_link(str(url) if base else text) and bool(url.host) and "%" not in url.host
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        problem = (
            f"{_shown(base)}: redirects to something that" if base else repr(hide_credentials(text))
        )
        raise FetchError(f"{problem} is not a web address.")
    return url.copy_with(fragment=None)


def _shown(url: httpx.URL) -> str:
    return hide_credentials(str(url))


def _never_connected(error: Exception) -> bool:
    return isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)


class _BrokenTransferError(FetchError):
    """The body did not arrive whole; asking again may help."""


def _read_body(response: httpx.Response, url: str, limit: int) -> bytes:
    """The whole body, unpacked here because httpx would unpack it without any limit."""
    stated = response.headers.get("content-length", "")
    total = int(stated) if stated.isdecimal() else None
    too_large = LimitError(f"{url}: larger than the limit of {limit / MIB:g} MiB.")
    if total is not None and total > limit:
        raise too_large
    unpacker = _unpacker(response, url)
    parts: list[bytes] = []
    received = size = 0
    started = time.monotonic()
    for chunk in cast(Iterable[bytes], response.stream):
        received += len(chunk)
        try:
            parts.append(unpacker.decompress(chunk, limit - size + 1) if unpacker else chunk)
        except zlib.error as error:
            raise _BrokenTransferError("its compressed body is damaged") from error
        size += len(parts[-1])
        if max(size, received) > limit:
            raise too_large
        if time.monotonic() - started > _GRACE_SECONDS + received / _SLOWEST_BYTES_PER_SECOND:
            raise FetchError(f"{url}: the server sends too slowly. Try again later.")
    if (total is not None and received < total) or (unpacker and received and not unpacker.eof):
        raise _BrokenTransferError(f"the download was cut short after {received:,} bytes")
    return b"".join(parts)


def _unpacker(response: httpx.Response, url: str) -> "zlib._Decompress | None":
    encoding = response.headers.get("content-encoding", "identity").strip().lower()
    if encoding in ("gzip", "x-gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32)
    if encoding in ("br", "zstd", "compress"):
        raise FetchError(f"{url}: sent as '{encoding}', which was not asked for. Save it by hand.")
    return None


def _requested_wait(response: httpx.Response) -> float | None:
    """Seconds to hold off, by Retry-After or the rate-limit headers; None where none is asked."""
    headers = response.headers
    retry_after = headers.get("retry-after", "").strip()
    if retry_after.isdecimal():
        return float(retry_after)
    if retry_after:
        try:
            return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
        except (ValueError, OverflowError):
            pass
    if spent := _spent_windows(headers.get("ratelimit", "")):
        return max(spent) + 1
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    return _UNSTATED_RATE_LIMIT_SECONDS if response.status_code == 429 else None


def _spent_windows(header: str) -> list[float]:
    """Seconds until each used-up quota is renewed. A quota is written `"api";r=0;t=55`."""
    quotas = (dict(re.findall(r";\s*([rt])=(\d+)", quota)) for quota in header.split(","))
    return [float(quota["t"]) for quota in quotas if quota.get("r") == "0" and "t" in quota]
