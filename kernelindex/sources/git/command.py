"""Run git with everything switched off that a repository could use to start a program."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from kernelindex.model.errors import InputError
from kernelindex.sources.addresses import hide_credentials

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
