"""The few GitHub calls that KernelIndex needs. `repo` is always "owner/name"."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from pydantic import AliasPath, AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from kernelindex.model.errors import FetchError, LimitError
from kernelindex.model.origin import timestamp
from kernelindex.sources.hosts import GITHUB_TOKEN
from kernelindex.sources.http import Fetcher, Response, StatusError
from kernelindex.sources.remote import LFS_POINTER

_API = "https://api.github.com/repos"
_RAW = "https://raw.githubusercontent.com"
_MEDIA = "https://media.githubusercontent.com/media"
_JSON = "application/vnd.github+json"
_SYMBOLIC_LINK = "120000"

T = TypeVar("T")


class NotOnGitHubError(FetchError):
    """GitHub has no such repository, ref, file or post, or hides it from this user."""

    def __init__(self, repo: str, what: str) -> None:
        super().__init__(
            f"github.com/{repo}: found no {what}. Check the address; "
            "for a private repository, set GITHUB_TOKEN."
        )


class Commit(BaseModel):
    sha: str = Field(pattern="^[0-9a-f]{40}$")
    committed: AwareDatetime = Field(validation_alias=AliasPath("commit", "committer", "date"))

    @property
    def date(self) -> str:
        return timestamp(self.committed)


class _Comparison(BaseModel):
    status: str


class _Repository(BaseModel):
    private: bool


class TreeEntry(BaseModel):
    path: str
    type: str
    sha: str
    mode: str = ""
    size: int = 0


class _Tree(BaseModel):
    tree: list[TreeEntry]
    truncated: bool = False


class Post(BaseModel):
    """An issue, a pull request, a comment on either, or a release."""

    html_url: str
    body: str | None = None
    title: str | None = None
    name: str | None = None
    tag_name: str | None = None
    user: str | None = Field(default=None, validation_alias=AliasPath("user", "login"))
    author: str | None = Field(default=None, validation_alias=AliasPath("author", "login"))
    created_at: AwareDatetime | None = None
    published_at: AwareDatetime | None = None
    updated_at: AwareDatetime | None = None


@dataclass(frozen=True)
class GitHub:
    fetcher: Fetcher

    def is_private(self, repo: str) -> bool:
        """Call this after reading something of it: without a token, that shows it to be public."""
        return bool(GITHUB_TOKEN.value) and self._get(_Repository, repo, "", "repository").private

    def pin(self, repo: str, ref: str | None = None) -> Commit:
        """The commit that a branch, tag or commit names now; by default the newest."""
        return self._get(Commit, repo, f"/commits/{quote(ref or 'HEAD')}", f"ref '{ref or 'HEAD'}'")

    def last_change(self, repo: str, sha: str, path: str) -> str | None:
        """When the file last changed, as of commit `sha`; None where GitHub does not say."""
        query = urlencode({"sha": sha, "path": path, "per_page": 1})
        with suppress(FetchError, IndexError):
            return self._get(list[Commit], repo, f"/commits?{query}", path)[0].date
        return None

    def is_on_default_branch(self, repo: str, sha: str) -> bool:
        """Whether the default branch holds the commit; False where GitHub does not say."""
        # In this order, the response for a commit of that branch lists no commits and no files.
        with suppress(FetchError, LimitError):
            found = self._get(_Comparison, repo, f"/compare/HEAD...{sha}?per_page=1", sha)
            return found.status in ("identical", "behind")
        return False

    def tree(self, repo: str, commit: str) -> list[TreeEntry]:
        """Every ordinary file at a commit."""
        return [
            entry
            for entry in self._entries(repo, commit, "")
            if entry.type == "blob" and entry.mode != _SYMBOLIC_LINK
        ]

    def read(self, repo: str, commit: str, path: str) -> bytes:
        """A file's bytes, also from Git LFS."""
        data = self.read_raw(repo, commit, path)
        return self.read_from_lfs(repo, commit, path) if data.startswith(LFS_POINTER) else data

    def read_raw(self, repo: str, commit: str, path: str) -> bytes:
        """A file as git stores it. This has a rate limit of its own, apart from the API's."""
        response = self.fetcher.get_if_present(f"{_RAW}/{repo}/{commit}/{quote(path)}")
        if response is None:
            raise NotOnGitHubError(repo, f"file {path} at {commit[:12]}")
        return response.data

    def read_from_lfs(self, repo: str, commit: str, path: str) -> bytes:
        return self.fetcher.get(f"{_MEDIA}/{repo}/{commit}/{quote(path)}").data

    def post(self, repo: str, path: str) -> Post:
        """`path` is `issues/12`, `issues/comments/34`, `releases/latest` or `releases/tags/v1`."""
        return self._get(Post, repo, f"/{quote(path)}", path)

    def posts(self, repo: str, path: str) -> Iterator[Post]:
        """Every page of `issues/12/comments` or `releases`."""
        url = f"{_API}/{repo}/{quote(path)}"
        for response in self.fetcher.pages(url, params={"per_page": 100}, accept=_JSON):
            yield from _validated(list[Post], response)

    def _entries(self, repo: str, tree: str, prefix: str) -> Iterator[TreeEntry]:
        listing = self._get(_Tree, repo, f"/git/trees/{tree}?recursive=1", f"commit {tree}")
        one_level = listing.truncated
        if one_level:
            listing = self._get(_Tree, repo, f"/git/trees/{tree}", f"commit {tree}")
            if listing.truncated:
                raise FetchError(f"{repo}: GitHub cannot list '{prefix}' whole. Ingest a clone.")
        for entry in listing.tree:
            yield entry.model_copy(update={"path": prefix + entry.path})
            if one_level and entry.type == "tree":
                yield from self._entries(repo, entry.sha, f"{prefix}{entry.path}/")

    def _get(self, shape: type[T], repo: str, path: str, what: str) -> T:
        try:
            return _validated(shape, self.fetcher.get(f"{_API}/{repo}{path}", accept=_JSON))
        except StatusError as error:
            # 409 is an empty repository, and 422 an unknown ref.
            if error.gone or error.status in (409, 422):
                raise NotOnGitHubError(repo, what) from error
            raise


def _validated(shape: type[T], response: Response) -> T:
    content: Any = response.json()
    try:
        return TypeAdapter(shape).validate_python(content)
    except ValidationError as error:
        raise FetchError(
            f"{response.url}: not the response that GitHub's API should give."
        ) from error
