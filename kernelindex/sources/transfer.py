"""Read one HTTP reply: its body within limits, and how long it asks us to wait."""

import re
import time
import zlib
from collections.abc import Callable, Iterable
from email.utils import parsedate_to_datetime
from typing import cast

import httpx

from kernelindex.model.errors import FetchError, LimitError
from kernelindex.model.limits import MIB

# Called with the URL, the bytes received so far and the total, where the server states one.
Progress = Callable[[str, int, int | None], None]

_GRACE_SECONDS = 120
_SLOWEST_BYTES_PER_SECOND = 10_000
_UNSTATED_RATE_LIMIT_SECONDS = 60


class BrokenTransferError(FetchError):
    """The body did not arrive whole; asking again may help."""


def read_body(response: httpx.Response, url: str, limit: int, progress: Progress) -> bytes:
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
            raise BrokenTransferError("its compressed body is damaged") from error
        size += len(parts[-1])
        if max(size, received) > limit:
            raise too_large
        if time.monotonic() - started > _GRACE_SECONDS + received / _SLOWEST_BYTES_PER_SECOND:
            raise FetchError(f"{url}: the server sends too slowly. Try again later.")
        progress(url, received, total)
    if (total is not None and received < total) or (unpacker and received and not unpacker.eof):
        raise BrokenTransferError(f"the download was cut short after {received:,} bytes")
    return b"".join(parts)


def _unpacker(response: httpx.Response, url: str) -> "zlib._Decompress | None":
    encoding = response.headers.get("content-encoding", "identity").strip().lower()
    if encoding in ("gzip", "x-gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32)
    if encoding in ("br", "zstd", "compress"):
        raise FetchError(f"{url}: sent as '{encoding}', which was not asked for. Save it by hand.")
    return None


def requested_wait(response: httpx.Response) -> float | None:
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
