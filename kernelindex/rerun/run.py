"""Run one case and get one result. Asking for consent, and storing, are the caller's part."""

import shutil
import tempfile
from pathlib import Path

from kernelindex.model.errors import KernelIndexError
from kernelindex.rerun import packages
from kernelindex.rerun.case import Case
from kernelindex.rerun.harness.bench import Progress
from kernelindex.rerun.harness.measure import measure
from kernelindex.rerun.harness.options import Options
from kernelindex.rerun.harness.records import Measurement, RunError
from kernelindex.rerun.result import Rerun
from kernelindex.rerun.verdict import judge

__all__ = ["Options", "run_case"]

_GIT_FILES = ("HEAD", "index", "objects", "refs", "shallow")


def run_case(case: Case, options: Options | None = None, progress: Progress | None = None) -> Rerun:
    """This runs the case's code. Whatever goes wrong gives the verdict `failed`, not an error."""
    options, progress = options or Options(), progress or (lambda message: None)
    with tempfile.TemporaryDirectory(prefix="rerun-") as scratch:
        try:
            folders = packages.install(case.packages, options, progress)
            checkout = check_out(case, Path(scratch) / "checkout", progress)
        except (RunError, KernelIndexError, OSError) as error:
            return judge(case, Measurement(failure=str(error)))
        return judge(case, measure(case, options, progress, folders, checkout))


def check_out(case: Case, folder: Path, progress: Progress) -> Path | None:
    """Fetch a command's repository, if the case has one."""
    command = case.command
    if command is None or command.repository is None:
        return None
    from kernelindex.sources.git import checkout

    commit = command.commit or "HEAD"
    progress(f"Checking out {commit[:12]}")
    checkout(command.repository, commit, folder)
    # The rest of .git holds the address that was fetched from, and the user's name.
    for path in (folder / ".git").iterdir():
        if path.name not in _GIT_FILES:
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    return folder
