"""Fetch from a git repository elsewhere, bringing as little as the server allows."""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from kernelindex.model.errors import FetchError, OfflineError
from kernelindex.sources.git import GitError, Repository, run, safe_environment
from kernelindex.sources.hosts import GITHUB_TOKEN
from kernelindex.sources.remote import GITHUB, parse_remote
from kernelindex.sources.urls import hide_credentials

_FIRST_CONTACT_SECONDS = 20
_NO_NETWORK = re.compile(r"Could not resolve|Network is unreachable|CONNECT|timed out")
_RATE_LIMITED = re.compile(r"(?:error:|HTTP) 429|temporarily limiting")
_HEADER_VARIABLE = "KERNELINDEX_GIT_HEADER"
_FETCHED = "refs/fetched"
_DEFAULT_BRANCH = "refs/remotes/origin/HEAD"
_NO_BLOBS = "--filter=blob:none"


class Upstream:
    """A repository elsewhere, about to be fetched into the empty repository at `folder`."""

    def __init__(self, address: str, folder: Path) -> None:
        self._folder = folder
        self._shown = hide_credentials(address)
        remote = parse_remote(address)
        on_forge = remote is not None and remote.is_public_forge
        # A filtered fetch writes its remote's name to disk, and an address may hold a password.
        self._options = ["-c", f"remote.origin.url={address}"]
        if not on_forge:
            # Git cannot vet a redirect, so only the known forges may send one.
            self._options += ["-c", "http.followRedirects=false"]
        self._on_github = remote is not None and remote.host == GITHUB
        self._token = GITHUB_TOKEN.value if self._on_github else ""
        self._needs_token = False

    @cached_property
    def refs(self) -> set[str]:
        """HEAD, and the short names of its branches and tags."""
        return {name.split("/", 2)[-1] for name in self._tips}

    def tip(self, ref: str | None) -> str | None:
        """The commit that a branch or tag names now; by default the default branch's."""
        names = [f"refs/heads/{ref}", f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}"]
        return next(filter(None, map(self._tips.get, [*names, ref] if ref else ["HEAD"])), None)

    def fetch(self, ref: str, *, whole_history: bool = False) -> str:
        """Bring one commit with its files, and return a name for it.

        The commits and trees of its history come too, and those of the default branch, whose tip
        is left at `refs/remotes/origin/HEAD`. Old files come only with `whole_history`.
        """
        name = self.fetch_commit(ref, whole_history=whole_history)
        tip = f"+HEAD:{_DEFAULT_BRANCH}" if "HEAD" in self.refs else ref
        is_shallow = Repository(self._folder).is_shallow
        with suppress(FetchError):
            self._fetch([tip], _NO_BLOBS, *["--unshallow"] * is_shallow)
        return name

    def fetch_commit(self, ref: str, *, whole_history: bool = False) -> str:
        """Bring one commit with its files and as little else as the server allows."""
        if ref in self.refs or re.fullmatch("[0-9a-f]{40}", ref):
            # Not every server hands out a commit without its history, or by its hash.
            for depth in [[]] if whole_history else [["--depth=1"], []]:
                with suppress(FetchError):
                    self._fetch([f"+{ref}:{_FETCHED}"], *depth)
                    return _FETCHED
        self._fetch(["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"])
        return ref

    def fetch_trees(self, sha: str) -> None:
        """Bring the commits and trees of a commit's history, and no files."""
        self._fetch([f"+{sha}:refs/pins/{sha}"], _NO_BLOBS)

    def fetch_blobs(self, hashes: Iterable[str]) -> None:
        """Bring files that `fetch_trees` left out, all in one request."""
        # Told of our commits, the server would take it that we have their files.
        quiet = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "-q", "--no-tags", _NO_BLOBS)
        self._run_remote(*quiet, "--stdin", stdin="".join(f"{name}\n" for name in sorted(hashes)))

    def _fetch(self, refspecs: list[str], *options: str) -> None:
        self._run_remote("fetch", "-q", "--no-tags", *options, refspecs=refspecs)

    @cached_property
    def _tips(self) -> dict[str, str]:
        patterns = ["HEAD", "refs/heads/*", "refs/tags/*"]
        listing = self._run_remote("ls-remote", refspecs=patterns, timeout=_FIRST_CONTACT_SECONDS)
        return {name: sha for sha, _, name in (row.partition("\t") for row in listing.splitlines())}

    def _run_remote(
        self,
        *command: str,
        refspecs: Iterable[str] = (),
        stdin: str = "",
        timeout: float | None = None,
    ) -> str:
        """The user's own credentials come first; the token is for where they are not enough."""

        def attempt(with_token: bool) -> str:
            options, environment = list(self._options), safe_environment(network=True)
            if with_token:
                # Through the environment, so that it shows in no process listing.
                secret = base64.b64encode(f"x-access-token:{self._token}".encode()).decode()
                environment[_HEADER_VARIABLE] = f"Authorization: Basic {secret}"
                options += [f"--config-env=http.https://{GITHUB}/.extraHeader={_HEADER_VARIABLE}"]
            arguments = [*options, *command, "--", "origin", *refspecs]
            try:
                return run(
                    self._folder, *arguments, stdin=stdin, environment=environment, timeout=timeout
                )
            except GitError as error:
                raise self._explained(error) from error

        try:
            return attempt(self._needs_token)
        except FetchError as error:
            if isinstance(error, OfflineError) or self._needs_token or not self._token:
                raise
        output = attempt(with_token=True)
        self._needs_token = True
        return output

    def _explained(self, error: GitError) -> FetchError:
        if _NO_NETWORK.search(str(error)):
            remedy = "Check the address and your network."
            return OfflineError(f"Cannot reach {self._shown}: {error}. {remedy}")
        if _RATE_LIMITED.search(str(error)):
            remedy = ", or set GITHUB_TOKEN" if self._on_github and not self._token else ""
            return FetchError(f"{self._shown}: has reached a rate limit. Try again later{remedy}.")
        remedy = "Check the address, and that `git clone` can read it."
        return FetchError(f"{self._shown}: {error}. {remedy}")


def create(folder: Path, *, bare: bool) -> None:
    """Make an empty repository, without the user's template of hooks."""
    folder.mkdir(parents=True, exist_ok=True)
    run(folder, "init", "-q", "--template=", *["--bare"] * bare)


def checkout(repository: str, commit: str, folder: Path) -> None:
    """Put the files of one commit into `folder`. `repository` is a URL or a path."""
    address = repository if parse_remote(repository) or "://" in repository else None
    address = address or str(Path(repository).absolute())
    create(folder, bare=False)
    (folder / ".git" / "info").mkdir(exist_ok=True)
    (folder / ".git" / "info" / "attributes").write_text("* -filter\n")
    name = Upstream(address, folder).fetch_commit(commit)
    with Repository(folder) as fetched:
        found = fetched.commit(name)
    shown = hide_credentials(address)
    if found is None:
        raise FetchError(f"{shown}: has no commit {commit}. It may have been rewritten.")
    # Submodules with relative addresses need to know where their parent came from.
    run(folder, "config", "remote.origin.url", shown)
    run(folder, "checkout", "-q", "--force", "--detach", found.sha)
