"""Turn anything that a user would paste into documents: a path, a URL, an arXiv id or a DOI."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from kernelindex.model.errors import InputError
from kernelindex.sources.containers import contents
from kernelindex.sources.items import Item, Resolver
from kernelindex.sources.local import local_items
from kernelindex.sources.remote import GITHUB, parse_remote
from kernelindex.sources.repositories import fetched_items
from kernelindex.sources.urls import hide_credentials
from kernelindex.sources.web import PAGE_TYPES, web_snapshot

_WITHOUT_SCHEME = re.compile(
    r"(?:[\w-]+\.)+(?:com|org|net|io|ai|dev|co|edu|gov|me|cn|blog)(?:/.*)?"
)
_DOI = re.compile(
    r"(?:doi: ?|(?:https?://)?(?:(?:dx\.|www\.)?doi\.org/|dl\.acm\.org/doi/(?:[a-z]+/)?))?"
    r"(10\.\d{4,9}/[^\s?#]+)(?:[?#].*)?",
    re.IGNORECASE,
)
_REPO = r"(?P<repo>[\w.-]+/[\w.-]+?)"
_USER = r"(?P<user>[^/@]+@)?"
_GITHUB_PAGE = re.compile(
    rf"https?://{_USER}(?:www\.)?github\.com/{_REPO}(?:\.git)?(?:/(?P<rest>.*))?", re.I
)
_GITHUB_RAW = re.compile(rf"https?://{_USER}raw\.githubusercontent\.com/{_REPO}/(?P<rest>.+)", re.I)
_OTHER_FORGES = re.compile(
    r"(?P<address>https?://[^/]+/.+?)/-/(?:blob|raw|tree)/(?P<gitlab>.+)"
    r"|(?P<home>https://(?:codeberg\.org|bitbucket\.org|gitee\.com|gitlab\.com)/[^/]+/[^/]+)"
    r"(?:/(?:src|raw|blob|tree)(?:/(?:branch|tag|commit))?/(?P<place>.+))?"
)
_NOT_OWNERS = ("orgs/", "topics/", "features/", "sponsors/", "user-attachments/", "marketplace/")


def find(target: str, resolver: Resolver) -> Iterator[Item]:
    """What a target holds. A path that exists is never taken for an address."""
    target = "/dev/stdin" if target == "-" else target
    is_file_url = target.startswith("file://")
    path = Path(os.path.expanduser(unquote(target[7:]) if is_file_url else target))  # noqa: PTH111
    if target and os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a long URL)
        return local_items(path, resolver)
    if not is_file_url and (items := _remote_items(target.strip().strip("<>"), resolver)):
        return items
    if target and (resolver.ref or resolver.history):
        return local_items(path, resolver)  # a file that only older commits have
    shown = hide_credentials(target) or "An empty name"
    raise InputError(f"{shown}: no such file or folder. {_advice(target)}")


def _remote_items(target: str, resolver: Resolver) -> Iterator[Item] | None:
    url = f"https://{target}" if _WITHOUT_SCHEME.fullmatch(target) else target
    if items := _known_site_items(url, resolver):
        return items
    if not re.match("https?://", url, re.IGNORECASE):
        return None
    if resolver.ref or resolver.history:
        return fetched_items(url, "", resolver)
    return _web_items(url, resolver)


def _known_site_items(target: str, resolver: Resolver) -> Iterator[Item] | None:
    # Imported here, so that reading a local file does not load an HTTP client.
    from kernelindex.sources.arxiv import arxiv_items, parse_reference
    from kernelindex.sources.doi import doi_items
    from kernelindex.sources.github_targets import file_items, post_items

    if reference := parse_reference(target):
        return arxiv_items(*reference, resolver)
    if doi := _parse_doi(target):
        _refuse_versions(target, resolver)
        return doi_items(doi, resolver)
    match _parse_link(target):
        case RepositoryLink(address, place):
            return fetched_items(address, place, resolver)
        case GitHubFileLink(repo, place):
            return file_items(repo, place, resolver)
        case GitHubPostLink(repo, path):
            _refuse_versions(target, resolver)
            return post_items(repo, path, resolver)
    return None


def _web_items(url: str, resolver: Resolver) -> Iterator[Item]:
    response = resolver.fetcher.get(url, accept=PAGE_TYPES)
    # A short link to a paper or repository gets the same documents as the long one.
    leads_home = re.match(r"https://(?:arxiv\.org|github\.com)/", response.url)
    known = _known_site_items(response.url, resolver) if leads_home else None
    yield from known or contents(web_snapshot(resolver.fetcher, url, response), resolver)


def _refuse_versions(target: str, resolver: Resolver) -> None:
    if resolver.ref or resolver.history:
        shown = hide_credentials(target)
        raise InputError(f"{shown}: only a repository or an arXiv paper has --ref and --history.")


def _advice(target: str) -> str:
    from kernelindex.sources.catalog import load_catalog

    if target.lower() in load_catalog():
        return f"For the known source, run `kernelindex sync {target.lower()}`."
    if re.fullmatch(r"\w[\w.-]*/[\w-]+", target):
        return f"For the GitHub repository, give github.com/{target}."
    return "Give a path, a URL, an arXiv id or a DOI."


class RepositoryLink(NamedTuple):
    """`place` is "REF/PATH", or empty for the whole repository at its default branch."""

    address: str
    place: str = ""


class GitHubFileLink(NamedTuple):
    repo: str
    place: str


class GitHubPostLink(NamedTuple):
    """`path` is as GitHub's API spells it."""

    repo: str
    path: str


Link = RepositoryLink | GitHubFileLink | GitHubPostLink


def _parse_doi(text: str) -> str | None:
    match = _DOI.fullmatch(text)
    return unquote(match[1]) if match else None


def _parse_link(url: str) -> Link | None:
    """None for an ordinary web address."""
    if not re.match("https?://", url, re.IGNORECASE):
        address = url.removeprefix("git+")
        return RepositoryLink(address) if parse_remote(address) else None
    bare = re.split(r"[?#]", url)[0].rstrip("/")
    if raw := _GITHUB_RAW.fullmatch(bare):
        return GitHubFileLink(raw["repo"], _place(raw["rest"]))
    if (page := _GITHUB_PAGE.fullmatch(bare)) and not page["repo"].startswith(_NOT_OWNERS):
        return _github_link(page, url.partition("#")[2])
    if forge := _OTHER_FORGES.fullmatch(bare):
        place = forge["gitlab"] or forge["place"] or ""
        return RepositoryLink(forge["address"] or forge["home"], _place(place))
    return RepositoryLink(bare) if bare.endswith(".git") else None


def _place(text: str) -> str:
    return re.sub(r"^refs/(?:heads|tags)/", "", unquote(text))


def _github_link(page: re.Match[str], fragment: str) -> Link | None:
    repo = page["repo"]
    section, _, rest = (page["rest"] or "").partition("/")
    if not section or (section in ("tree", "commit") and rest):
        return RepositoryLink(f"https://{page['user'] or ''}{GITHUB}/{repo}", _place(rest))
    if section in ("blob", "raw", "blame") and rest:
        return GitHubFileLink(repo, _place(rest))
    if section in ("issues", "pull") and (number := re.match(r"\d+", rest)):
        comment = re.fullmatch(r"issuecomment-(\d+)", fragment)
        return GitHubPostLink(repo, f"issues/{f'comments/{comment[1]}' if comment else number[0]}")
    if section == "releases" and rest.startswith("tag/"):
        return GitHubPostLink(repo, f"releases/tags/{unquote(rest.removeprefix('tag/'))}")
    if section == "releases" and rest in ("", "latest"):
        return GitHubPostLink(repo, page["rest"])
    return None
