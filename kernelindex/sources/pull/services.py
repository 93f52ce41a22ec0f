"""Leaderboards that publish through a web service. Their pin is a time and a hash."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeVar

import httpx

from kernelindex.model.errors import FetchError
from kernelindex.model.snapshot import Snapshot
from kernelindex.sources.catalog import Api, Entry
from kernelindex.sources.http import Response, StatusError
from kernelindex.sources.items import Found
from kernelindex.sources.pull.session import Session, origin_in

T = TypeVar("T")

_DATASET_PAGE = 100  # the most that the service allows


@dataclass(frozen=True)
class _Service:
    entry: Entry
    location: Api
    session: Session

    def url(self, path: str, **query: str | int) -> str:
        return str(httpx.URL(f"{self.location.url}/{path}", params=query or None))

    def get(self, url: str) -> Response:
        return self.session.fetcher.get(url, accept="application/json")

    def snapshot(self, url: str, data: bytes, reader: str | None = None) -> Snapshot:
        origin = origin_in(self.entry, self.location, document=url.partition("://")[2], url=url)
        hints = self.location.hints
        return Snapshot(origin, data, hints.model_copy(update={"reader": reader or hints.reader}))

    def found(self, url: str, reader: str | None = None) -> Found:
        return Found(url, lambda: self.snapshot(url, self.get(url).data, reader))

    def fetched(
        self, url: str, fetch: Callable[[], bytes | None], reader: str | None = None
    ) -> Iterator[Found]:
        """A document that may hold nothing yet. If it cannot be had, it alone fails."""
        try:
            data = fetch()
        except FetchError as error:
            yield Found(url, partial(_fail, error))
        else:
            if data is not None:
                yield Found.of(self.snapshot(url, data, reader), named=False)


def _fail(error: FetchError) -> Snapshot:
    raise error


def _field(response: Response, kind: type[T], *keys: str) -> T:
    value: Any = response.json()
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    if not isinstance(value, kind):
        raise FetchError(
            f"{response.url}: the response lacks {'.'.join(keys) or 'a list'}, so the service has "
            "failed or changed. Try again later."
        )
    return value


def _by_id(response: Response, *keys: str) -> dict[int, dict[str, Any]]:
    listed = _field(response, list, *keys)
    if not all(isinstance(item, dict) and isinstance(item.get("id"), int) for item in listed):
        raise FetchError(f"{response.url}: an item has no id, so the service has changed.")
    return {item["id"]: item for item in listed}


def _sol_execbench(service: _Service) -> Iterator[Found]:
    for kernel, listed in _by_id(service.get(service.url("kernels")), "data", "kernels").items():
        yield service.found(service.url(f"kernels/{kernel}"), "sol-api-kernels")
        if listed.get("submission_count") != 0:
            url = service.url("submissions", kernel_id=kernel)
            fetch = partial(_submissions, service, kernel)
            yield from service.fetched(url, fetch, "sol-api-submissions")


def _submissions(service: _Service, kernel: int) -> bytes | None:
    """Every page as one response: a new submission moves the others from page to page."""
    first = service.get(service.url("submissions", kernel_id=kernel))
    found, total = _by_id(first, "data", "submissions"), _field(first, int, "data", "total")
    offset = len(found)
    if offset >= total:
        return first.data if found else None
    while offset < total:
        response = service.get(service.url("submissions", kernel_id=kernel, offset=offset))
        page = _by_id(response, "data", "submissions")
        if not page:
            raise FetchError(
                f"{response.url}: ends before its {total} submissions. Try again later."
            )
        if page.keys() <= found.keys():
            service.session.note(f"{first.url}: gives only {len(found)} of {total} submissions.")
            break
        found |= page
        offset += len(page)
    joined = {"data": {"submissions": list(found.values()), "total": total}}
    return json.dumps(joined, indent=1).encode()


def _gpumode(service: _Service) -> Iterator[Found]:
    def ranked(url: str) -> bytes | None:
        response = service.get(url)
        return response.data if _field(response, dict, "data", "rankings") else None

    for board in _by_id(service.get(service.url("leaderboard-summaries")), "data", "leaderboards"):
        url = service.url(f"leaderboard/{board}")
        yield from service.fetched(url, partial(ranked, url))


def _dataset_rows(service: _Service) -> Iterator[Found]:
    """Ranked runs, oldest first, so that a full page stays the same document."""
    for config in service.location.select:
        prefix = "run_" if config == "amd_successful_submissions" else ""
        query = {
            "dataset": service.location.dataset or "",
            "config": config,
            "split": "train",
            "where": f'"{prefix}passed" = true AND "{prefix}mode" = \'leaderboard\'',
            "orderby": '"run_id"' if prefix else '"submission_id"',
        }
        for offset in count(0, _DATASET_PAGE):
            url = service.url("filter", **query, offset=offset, length=_DATASET_PAGE)
            try:
                response = service.get(url)
                rows = _field(response, list, "rows")
            except FetchError as error:
                yield Found(url, partial(_fail, _explained(error, config)))
                break
            if response.json().get("partial"):
                service.session.note(
                    f"{config}: the dataset server searches only its first 5 GB, "
                    "so any later runs are left out."
                )
            if rows:
                yield Found.of(service.snapshot(url, response.data), named=False)
            if len(rows) < _DATASET_PAGE:
                break


def _explained(error: FetchError, config: str) -> FetchError:
    if isinstance(error, StatusError) and error.status == 500:
        return FetchError(
            f"{config}: the dataset server answered 500, as it does while it builds its index. "
            "Try again in 15 minutes or more."
        )
    return error


def _inferencex(service: _Service) -> Iterator[Found]:
    def results(url: str) -> bytes | None:
        try:
            response = service.get(url)
        except StatusError as error:
            if error.status != 400:
                raise
            raise FetchError(f"{url}: no such model. Correct `select` in the entry.") from error
        return response.data if _field(response, list) else None

    for model in _inferencex_models(service):
        url = service.url("benchmarks", model=model)
        yield from service.fetched(url, partial(results, url))


def _inferencex_models(service: _Service) -> Iterator[str]:
    """The models that the entry names, and for `*` every other that the service now lists."""
    named = [model for model in service.location.select if model != "*"]
    yield from named
    if "*" in service.location.select:
        try:
            yield from (model for model in _listed_models(service) if model not in named)
        except FetchError as error:
            service.session.note(f"{error} Models that the entry does not name are left out.")


def _listed_models(service: _Service) -> list[str]:
    """The values that the service's OpenAPI document allows for `benchmarks?model=`."""
    benchmarks = httpx.URL(service.url("benchmarks"))
    response = service.get(str(benchmarks.join("../openapi.json")))
    for parameter in _field(response, list, "paths", benchmarks.path, "get", "parameters"):
        match parameter:
            case {"name": "model", "schema": {"enum": list(models)}}:
                return [str(model) for model in models]
    raise FetchError(f"{response.url}: lists no models, so the service has changed.")


_SERVICES = {
    "sol-execbench": _sol_execbench,
    "gpumode": _gpumode,
    "dataset-rows": _dataset_rows,
    "inferencex": _inferencex,
}


def service_items(entry: Entry, location: Api, session: Session) -> Iterator[Found]:
    return _SERVICES[location.service](_Service(entry, location, session))
