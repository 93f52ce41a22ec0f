"""Turn anything a user would paste into documents. Each kind is imported only when it is met."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from kernelindex.model.errors import InputError
from kernelindex.model.snapshot import Snapshot
from kernelindex.sources.addresses import hide_credentials
from kernelindex.sources.targets.items import Absences, Found, Item, Lookup, Renames

__all__ = ["Absences", "Found", "Item", "Lookup", "Renames", "find", "snapshots"]

_WITHOUT_SCHEME = re.compile(
    r"(?:[\w-]+\.)+(?:com|org|net|io|ai|dev|co|edu|gov|me|cn|blog)(?:/.*)?"
)


def find(target: str, lookup: Lookup) -> Iterator[Item]:
    """What a target holds. A path that exists is never taken for an address."""
    from kernelindex.sources.targets.local import local_items

    target = "/dev/stdin" if target == "-" else target
    is_file_url = target.startswith("file://")
    path = Path(os.path.expanduser(unquote(target[7:]) if is_file_url else target))  # noqa: PTH111
    if target and os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a long URL)
        return local_items(path, lookup)
    if not is_file_url and (items := _remote_items(target.strip().strip("<>"), lookup)):
        return items
    if target and (lookup.ref or lookup.history):
        return local_items(path, lookup)  # a file that only older commits have
    shown = hide_credentials(target) or "An empty name"
    raise InputError(f"{shown}: no such file or folder. {_advice(target)}")


def snapshots(target: str, lookup: Lookup) -> Iterator[Snapshot]:
    """Every document of a target, loaded."""
    found = (item for item in find(target, lookup) if isinstance(item, Found))
    return (item.load() for item in found if not item.is_repeat)


def _remote_items(target: str, lookup: Lookup) -> Iterator[Item] | None:
    url = f"https://{target}" if _WITHOUT_SCHEME.fullmatch(target) else target
    if items := _known_site_items(url, lookup):
        return items
    if not re.match("https?://", url, re.IGNORECASE):
        return None
    if lookup.ref or lookup.history:
        from kernelindex.sources.targets.repositories import fetched_items

        return fetched_items(url, "", lookup)
    return _web_items(url, lookup)


def _known_site_items(target: str, lookup: Lookup) -> Iterator[Item] | None:
    from kernelindex.sources.arxiv import parse_reference
    from kernelindex.sources.targets import links, on_github, papers, repositories

    if reference := parse_reference(target):
        return papers.arxiv_items(*reference, lookup)
    if doi := links.parse_doi(target):
        _refuse_versions(target, lookup)
        return papers.doi_items(doi, lookup)
    match links.parse_link(target):
        case links.RepositoryLink(address, place):
            return repositories.fetched_items(address, place, lookup)
        case links.GitHubFileLink(repo, place):
            return on_github.file_items(repo, place, lookup)
        case links.GitHubPostLink(repo, path):
            _refuse_versions(target, lookup)
            return on_github.post_items(repo, path, lookup)
    return None


def _web_items(url: str, lookup: Lookup) -> Iterator[Item]:
    from kernelindex.sources.targets.containers import contents
    from kernelindex.sources.targets.web import PAGE_TYPES, web_snapshot

    reply = lookup.fetcher.get(url, accept=PAGE_TYPES)
    # A short link to a paper or repository gets the same documents as the long one.
    leads_home = re.match(r"https://(?:arxiv\.org|github\.com)/", reply.url)
    known = _known_site_items(reply.url, lookup) if leads_home else None
    yield from known or contents(web_snapshot(lookup.fetcher, url, reply), lookup)


def _refuse_versions(target: str, lookup: Lookup) -> None:
    if lookup.ref or lookup.history:
        shown = hide_credentials(target)
        raise InputError(f"{shown}: only a repository or an arXiv paper has --ref and --history.")


def _advice(target: str) -> str:
    from kernelindex.sources.catalog import load_catalog

    if target.lower() in load_catalog():
        return f"For the known source, run `kernelindex sync {target.lower()}`."
    if re.fullmatch(r"\w[\w.-]*/[\w-]+", target):
        return f"For the GitHub repository, give github.com/{target}."
    return "Give a path, a URL, an arXiv id or a DOI."
