"""Read and fetch git repositories without running their hooks, filters or diff drivers."""

import base64
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from kernelindex.model.errors import FetchError, InputError, LimitError, OfflineError
from kernelindex.model.limits import MAX_FILE_BYTES, MIB
from kernelindex.model.origin import timestamp
from kernelindex.sources.hosts import GITHUB_TOKEN
from kernelindex.sources.remote import GITHUB, Remote, parse_remote
from kernelindex.sources.urls import hide_credentials

_SAFE_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1000",
    "http.lowSpeedTime=60",
)
# Set when we are started from a hook; they would point every command at that repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")

_FILE_MODES = ("100644", "100755")
_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")
_COMMITS_AT_ONCE = 500
_LAST_SECOND = 253_402_300_799  # of the year 9999

_FIRST_CONTACT_SECONDS = 20
_NO_NETWORK = re.compile(r"Could not resolve|Network is unreachable|CONNECT|timed out")
_RATE_LIMITED = re.compile(r"(?:error:|HTTP) 429|temporarily limiting")
_HEADER_VARIABLE = "KERNELINDEX_GIT_HEADER"
_FETCHED = "refs/fetched"
_DEFAULT_BRANCH = "refs/remotes/origin/HEAD"
_NO_BLOBS = "--filter=blob:none"


class GitError(InputError):
    """A git command failed; the message is git's own reason."""


def safe_environment(network: bool) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _INHERITED} | {
        # A partial clone must not start its own fetch. A git too old to know the first setting
        # is stopped by having no protocol to fetch with.
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file" if network else "none",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_OPTIONAL_LOCKS": "0",
        "LC_ALL": "C",
    }


def command_line(folder: Path, arguments: Sequence[str]) -> list[str]:
    settings = [part for setting in _SAFE_SETTINGS for part in ("-c", setting)]
    return ["git", "-C", str(folder), *settings, *arguments]


def run(
    folder: Path,
    *arguments: str,
    stdin: str = "",
    environment: dict[str, str] | None = None,
    timeout: float | None = None,
) -> str:
    try:
        done = subprocess.run(
            command_line(folder, arguments),
            input=stdin.encode(),
            capture_output=True,
            env=environment or safe_environment(network=False),
            timeout=timeout,
        )
    except FileNotFoundError as error:
        raise GitError("git is not installed; install it to read repositories") from error
    except subprocess.TimeoutExpired as error:
        raise GitError("the connection timed out") from error
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines() or ["git failed"]
        reason = next((line for line in lines if line.startswith(("fatal", "ssh:"))), lines[0])
        raise GitError(hide_credentials(reason.removeprefix("fatal: ")).rstrip("."))
    return done.stdout.decode(errors="replace")


class Commit(NamedTuple):
    sha: str
    date: str  # `made_at`, moved to after its parents if need be, as in git's commit graph
    made_at: str


class Change(NamedTuple):
    path: str
    deleted: bool


class _Node(NamedTuple):
    parents: list[str]
    corrected_time: int
    time: int


def _date(seconds: int) -> str:
    return timestamp(datetime.fromtimestamp(min(seconds, _LAST_SECOND), UTC))


class Repository:
    """A repository on disk, bare or not."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.is_shallow = run(folder, "rev-parse", "--is-shallow-repository").strip() == "true"
        self._objects: subprocess.Popen[bytes] | None = None
        self._graph: dict[str, _Node] = {}
        self._walks: dict[str, tuple[dict[str, Commit], Iterator[tuple[Commit, list[Change]]]]] = {}
        self.main_line = lru_cache(maxsize=4)(self._main_line)
        self.ancestors = lru_cache(maxsize=4)(self._ancestors)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_reading()

    def _remote_name(self) -> str:
        names = run(self.folder, "remote").split()
        return "origin" if "origin" in names or not names else names[0]

    def remote(self) -> Remote | None:
        """Where it was cloned from: `origin`, or else its first remote."""
        name = self._remote_name()
        with suppress(GitError):
            written = run(self.folder, "config", "--get", f"remote.{name}.url").strip()
            remote = parse_remote(written)
            if remote and "." in remote.host:
                return remote
            # A shorthand such as "gh:owner/repo", which git expands.
            return parse_remote(run(self.folder, "remote", "get-url", "--", name).strip())
        return None

    def commit(self, ref: str) -> Commit | None:
        """What a branch, tag or commit names, also where only `origin` has that branch."""
        for name in (ref, f"origin/{ref}"):
            with suppress(GitError):
                verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
                sha = run(self.folder, *verify, f"{name}^{{commit}}").strip()
                self._load_graph(sha)
                return self._commit(sha)
        return None

    def default_tip(self) -> Commit | None:
        """The default branch's newest commit: the remote's, if the clone tracks one."""
        remote = f"refs/remotes/{self._remote_name()}"
        if self._refs(remote):
            names = [f"{remote}/{name}" for name in ("HEAD", *_USUAL_DEFAULT_BRANCHES)]
        elif run(self.folder, "rev-parse", "--is-bare-repository").strip() == "true":
            names = ["HEAD", *(f"refs/heads/{name}" for name in _USUAL_DEFAULT_BRANCHES)]
        else:
            names = [
                *(
                    f"refs/heads/{name}"
                    for name in (*_USUAL_DEFAULT_BRANCHES, self._first_branch())
                ),
                "HEAD",
            ]
        return next(filter(None, map(self.commit, names)), None)

    def _first_branch(self) -> str:
        """The one that the working tree was on before it ever switched."""
        with suppress(GitError, IndexError):
            moves = run(
                self.folder,
                "log",
                "--walk-reflogs",
                "--no-show-signature",
                "--format=%gs",
                "HEAD",
                "--",
            )
            return str(re.findall(r"^checkout: moving from (\S+)", moves, re.MULTILINE)[-1])
        return ""

    def checked_out_branches(self) -> set[str]:
        """In any of its working trees."""
        listing = run(self.folder, "worktree", "list", "--porcelain")
        return set(re.findall(r"^branch refs/heads/(.+)", listing, re.MULTILINE))

    def current_branch(self) -> str | None:
        with suppress(GitError):
            return run(self.folder, "symbolic-ref", "--quiet", "--short", "HEAD").strip()
        return None

    def is_ancestor(self, older: str, newer: str) -> bool:
        with suppress(GitError):
            run(self.folder, "merge-base", "--is-ancestor", "--", older, newer)
            return True
        return False

    def is_on_a_branch(self, sha: str) -> bool:
        return self._refs("--contains", sha, "refs/heads", "refs/remotes", "refs/tags")

    def is_unpushed(self, sha: str) -> bool:
        """Whether the clone tracks remote branches and none of them holds this commit."""
        return self._refs("refs/remotes") and not self._refs("--contains", sha, "refs/remotes")

    def _refs(self, *selection: str) -> bool:
        return bool(run(self.folder, "for-each-ref", "--count=1", *selection))

    def files(self, sha: str, *, recursive: bool = True) -> list[str]:
        """The ordinary files at a commit: no symbolic links or submodules."""
        return list(self.file_hashes(sha, recursive=recursive))

    def file_hashes(self, sha: str, *, recursive: bool = True) -> dict[str, str]:
        listing = run(self.folder, "ls-tree", "-z", "--full-tree", *["-r"] * recursive, sha)
        entries = (
            row.partition("\t") for row in listing.split("\0") if row.startswith(_FILE_MODES)
        )
        return {path: details.split()[2] for details, _, path in entries}

    def working_files(self) -> list[str]:
        """What is tracked, or could be: everything in the working tree that git does not ignore."""
        listing = run(self.folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted(set(listing.split("\0")) - {""})

    def read(self, sha: str, path: str) -> bytes | None:
        """A file's bytes at a commit, or None where it has no such file."""
        if "\n" in path:
            return None
        if self._objects is None:
            self._objects = subprocess.Popen(
                command_line(self.folder, ["cat-file", "--batch"]),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=safe_environment(network=False),
            )
        requests, answers = self._objects.stdin, self._objects.stdout
        assert requests and answers
        requests.write(f"{sha}:{path}\n".encode(errors="replace"))
        requests.flush()
        header = answers.readline().split()
        if not header:
            self._stop_reading()
            raise GitError(f"{path}: this clone lacks it at {sha[:12]}. Use a full clone.")
        if not header[-1].isdigit():
            return None
        size = int(header[-1])
        if size > MAX_FILE_BYTES:
            self._stop_reading()
            raise LimitError(f"{path}: larger than the limit of {MAX_FILE_BYTES // MIB} MiB.")
        data = answers.read(size)
        answers.read(1)
        return data if header[1] == b"blob" else None

    def history(self, sha: str) -> Iterator[tuple[Commit, list[Change]]]:
        """The main line of commits up to `sha`, oldest first, with the files each one changed."""
        return self._with_changes(self.main_line(sha)[::-1])

    def last_change(self, sha: str, path: str) -> Commit | None:
        """The commit of `sha`'s main line that last changed a file, if this clone can tell."""
        if sha not in self._walks:
            # Where a shallow clone's history is cut off, every file looks new.
            line = self.main_line(sha)[: -1 if self.is_shallow else None]
            self._walks[sha] = {}, self._with_changes(line)
        found, earlier = self._walks[sha]
        with suppress(GitError):  # a partial clone may lack old trees
            while path not in found and (step := next(earlier, None)):
                for change in step[1]:
                    found.setdefault(change.path, step[0])
        return found.get(path)

    def _with_changes(self, line: list[str]) -> Iterator[tuple[Commit, list[Change]]]:
        flags = ("--stdin", "-r", "-z", "--root", "--no-renames", "--no-ext-diff")
        for start in range(0, len(line), _COMMITS_AT_ONCE):
            some = line[start : start + _COMMITS_AT_ONCE]
            pairs = "".join(" ".join([sha, *self._graph[sha].parents[:1]]) + "\n" for sha in some)
            fields = iter(run(self.folder, "diff-tree", *flags, stdin=pairs).split("\0"))
            changes: dict[str, list[Change]] = {}
            current: list[Change] = []
            for field in fields:
                if field.startswith(":"):
                    current.append(Change(next(fields), field.split()[1] not in _FILE_MODES))
                else:
                    current = changes.setdefault(field, [])
            yield from ((self._commit(sha), changes.get(sha, [])) for sha in some)

    def _main_line(self, sha: str) -> list[str]:
        """`sha` and its first parents, newest first."""
        self._load_graph(sha)
        line = [sha]
        while parents := self._graph[line[-1]].parents:
            line.append(parents[0])
        return line

    def _ancestors(self, sha: str) -> set[str]:
        """`sha` and every commit that leads up to it."""
        return set(run(self.folder, "rev-list", sha, "--").split())

    def _load_graph(self, sha: str) -> None:
        if sha in self._graph:
            return
        order = ("--topo-order", "--reverse", "--timestamp", "--parents")
        for row in run(self.folder, "rev-list", *order, sha, "--").splitlines():
            seconds, name, *parents = row.split()
            after = (self._graph[parent].corrected_time + 1 for parent in parents)
            self._graph[name] = _Node(parents, max([int(seconds), *after]), int(seconds))

    def _commit(self, sha: str) -> Commit:
        node = self._graph[sha]
        return Commit(sha, _date(node.corrected_time), _date(node.time))

    def _stop_reading(self) -> None:
        if self._objects is not None:
            with self._objects as process:
                process.kill()
            self._objects = None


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
