"""Read git repositories without running their hooks, filters or diff drivers."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from kernelindex.model.errors import InputError, LimitError
from kernelindex.model.limits import MAX_FILE_BYTES, MIB
from kernelindex.model.origin import timestamp
from kernelindex.sources.remote import Remote, parse_remote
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


class Repository(AbstractContextManager["Repository"]):
    """A repository on disk, bare or not."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.is_shallow = run(folder, "rev-parse", "--is-shallow-repository").strip() == "true"
        self._objects: subprocess.Popen[bytes] | None = None
        self._graph: dict[str, _Node] = {}
        self._walks: dict[str, tuple[dict[str, Commit], Iterator[tuple[Commit, list[Change]]]]] = {}
        self.main_line = lru_cache(maxsize=4)(self._main_line)
        self.ancestors = lru_cache(maxsize=4)(self._ancestors)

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
            branches = (*_USUAL_DEFAULT_BRANCHES, self._first_branch())
            names = [*(f"refs/heads/{name}" for name in branches), "HEAD"]
        return next(filter(None, map(self.commit, names)), None)

    def _first_branch(self) -> str:
        """The one that the working tree was on before it ever switched."""
        with suppress(GitError, IndexError):
            flags = ("--walk-reflogs", "--no-show-signature", "--format=%gs")
            moves = run(self.folder, "log", *flags, "HEAD", "--")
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
