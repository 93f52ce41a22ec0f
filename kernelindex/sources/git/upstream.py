"""Fetch from a repository elsewhere."""

import base64
import os
import re
from contextlib import suppress
from pathlib import Path

from kernelindex.model.errors import FetchError, OfflineError
from kernelindex.sources.addresses import hide_credentials
from kernelindex.sources.git.command import (
    GitError,
    run,
    safe_environment,
)
from kernelindex.sources.git.repository import Repository
from kernelindex.sources.remote import GITHUB, Remote, parse_remote

_FIRST_CONTACT_SECONDS = 20
_NO_NETWORK = re.compile(r"Could not resolve|Network is unreachable|CONNECT|timed out")
_HEADER_VARIABLE = "KERNELINDEX_GIT_HEADER"
_FETCHED = "refs/fetched"
_DEFAULT_BRANCH = "refs/remotes/origin/HEAD"
_NO_BLOBS = "--filter=blob:none"


class Upstream:
    """A repository elsewhere, about to be fetched into the empty repository at `folder`."""

    def __init__(self, address: str, folder: Path) -> None:
        self._folder = folder
        self._shown = hide_credentials(address)
        self._environment = safe_environment(network=True)
        remote = parse_remote(address)
        on_forge = remote is not None and remote.is_public_forge
        # A filtered fetch writes its remote's name to disk, and an address may hold a password.
        self._options = ["-c", f"remote.origin.url={address}"]
        if not on_forge:
            # Git cannot vet a redirect, so only the known forges may send one.
            self._options += ["-c", "http.followRedirects=false"]
        try:
            listing = self._list_refs()
        except FetchError as error:
            # The user's own credentials come first; the token is for where they are not enough.
            if isinstance(error, OfflineError) or not self._offer_token(remote):
                raise
            listing = self._list_refs()
        self.refs = {row.split("\t")[-1].split("/", 2)[-1] for row in listing.splitlines()}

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

    def _fetch(self, refspecs: list[str], *options: str) -> None:
        self._talk("fetch", "-q", "--no-tags", *options, refspecs=refspecs)

    def _list_refs(self) -> str:
        patterns = ["HEAD", "refs/heads/*", "refs/tags/*"]
        return self._talk("ls-remote", refspecs=patterns, timeout=_FIRST_CONTACT_SECONDS)

    def _offer_token(self, remote: Remote | None) -> bool:
        token = os.environ.get("GITHUB_TOKEN", "").strip()
        if not (token and remote and remote.host == GITHUB):
            return False
        # Through the environment, so that it shows in no process listing.
        secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        self._environment[_HEADER_VARIABLE] = f"Authorization: Basic {secret}"
        self._options.append(f"--config-env=http.https://{GITHUB}/.extraHeader={_HEADER_VARIABLE}")
        return True

    def _talk(self, *command: str, refspecs: list[str], timeout: float | None = None) -> str:
        arguments = [*self._options, *command, "--", "origin", *refspecs]
        try:
            return run(self._folder, *arguments, environment=self._environment, timeout=timeout)
        except GitError as error:
            if _NO_NETWORK.search(str(error)):
                remedy = "Check the address and your network."
                raise OfflineError(f"Cannot reach {self._shown}: {error}. {remedy}") from error
            remedy = "Check the address, and that `git clone` can read it."
            raise FetchError(f"{self._shown}: {error}. {remedy}") from error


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
