"""Run one case: install its packages, fetch its repository, measure it and judge the result."""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from kernelindex.model.errors import KernelIndexError
from kernelindex.model.notes import Note, ignore
from kernelindex.rerun.judge.verdict import judge
from kernelindex.rerun.result import Rerun
from kernelindex.rerun.runtime.case import Case
from kernelindex.rerun.runtime.harness.measure import measure
from kernelindex.rerun.runtime.records import Measurement, Options, RunError
from kernelindex.rerun.runtime.sandbox.environment import Interpreter

_GIT_FILES = ("HEAD", "index", "objects", "refs", "shallow")

_VERSION = r"\s*(==|~=|!=|<=|>=|<|>)\s*[\w.*+!]+"
_REQUIREMENT = re.compile(rf"([A-Za-z0-9][\w.-]*)({_VERSION}(\s*,{_VERSION})*)?", re.ASCII)
_ARCHIVE = re.compile(r"\.(whl|zip|tar|gz|tgz|bz2|xz)$", re.IGNORECASE)


def run_case(case: Case, options: Options | None = None, progress: Note = ignore) -> Rerun:
    """Run the case's code, without asking. Whatever goes wrong gives the verdict `failed`."""
    options = options or Options()
    with tempfile.TemporaryDirectory(prefix="rerun-") as scratch:
        try:
            folders = install(case.packages, options, progress)
            checkout = check_out(case, Path(scratch) / "checkout", progress)
        except (RunError, KernelIndexError, OSError) as error:
            return judge(case, Measurement(failure=str(error)))
        return judge(case, measure(case, options, progress, folders, checkout))


def check_out(case: Case, folder: Path, progress: Note) -> Path | None:
    """Fetch a command's repository, if the case has one."""
    command = case.command
    if command is None or command.repository is None:
        return None
    from kernelindex.sources.upstream import checkout

    commit = command.commit or "HEAD"
    progress(f"Checking out {commit[:12]}")
    checkout(command.repository, commit, folder)
    # The rest of .git holds the address that was fetched from, and the user's name.
    for path in (folder / ".git").iterdir():
        if path.name not in _GIT_FILES:
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    return folder


def check_requirement(requirement: str) -> None:
    """Only a name and versions: a URL, a path or an option could make pip run code."""
    match = _REQUIREMENT.fullmatch(requirement)
    if match is None or _ARCHIVE.search(requirement):
        raise RunError(f"{requirement!r} is not a package's name and version, such as einops==0.8.")
    if match[1].lower() == "torch":
        raise RunError("torch cannot be among a case's packages. Choose one with --python.")


def install(requirements: tuple[str, ...], options: Options, progress: Note) -> list[Path]:
    """Install each package once, into a cached folder of its own, and return those folders.

    Only wheels are taken, so installing runs none of their code.
    """
    if not requirements:
        return []
    python = Interpreter(options.python)
    cache, folders = user_cache_path("kernelindex", appauthor=False) / "packages", []
    for requirement in requirements:
        check_requirement(requirement)
        name = re.sub(r"[^\w.]+", "-", requirement)
        digest = hashlib.sha256(requirement.encode()).hexdigest()[:8]
        folder = cache / python.tag / f"{name}-{digest}"
        if not folder.is_dir():
            progress(f"Installing {requirement}")
            _install(requirement, python.executable, folder, options.timeout)
        folders.append(folder)
    return folders


def _install(requirement: str, python: str, folder: Path, timeout: float) -> None:
    # Either environment may have been made without pip.
    has_pip = find_spec("pip") is not None
    pip = [sys.executable, "-m", "pip", "--python", python] if has_pip else [python, "-m", "pip"]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        target = Path(scratch) / "installed"
        wheels_only = ["--no-deps", "--only-binary", ":all:", "--no-input", "--quiet"]
        try:
            subprocess.run(
                [*pip, "install", *wheels_only, "--target", str(target), requirement],
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=timeout,
                check=True,
            )
        except subprocess.CalledProcessError as error:
            said = error.stderr.strip().rpartition("\n")[2]
            raise RunError(f"{requirement} could not be installed as a wheel: {said}") from error
        except subprocess.TimeoutExpired as error:
            raise RunError(f"Timed out while installing {requirement}.") from error
        with suppress(OSError):  # another rerun may have installed it meanwhile
            target.rename(folder)
