"""A sandbox of namespaces, in whose file system only the allow-list exists."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from kernelindex.rerun.runtime.sandbox.allowlist import AllowList

_ISOLATION = (
    "--dev", "/dev", "--proc", "/proc",
    "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
)  # fmt: skip
# Mounts are slow and their number is limited, so smaller files are copied.
_LARGEST_COPY_BYTES = 1 << 20
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


@cache
def problem() -> str | None:
    """Why bubblewrap cannot be used here, with the remedy, or None if it can."""
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed: install your system's bubblewrap package."
    line = ["bwrap", "--ro-bind", "/", "/", *_ISOLATION, "true"]
    try:
        finished = subprocess.run(line, capture_output=True, text=True, timeout=30, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error}): install it again."
    if finished.returncode == 0:
        return None
    if os.access(_APPARMOR_SWITCH, os.R_OK) and _APPARMOR_SWITCH.read_text().strip() == "1":
        remedy = "have an administrator give bwrap an AppArmor profile that allows `userns`"
    else:
        remedy = "it needs user namespaces, which most containers forbid, so run on the host"
    return f"bubblewrap does not work ({finished.stderr.strip()}): {remedy}."


def command(allowed: AllowList, writable: Path, devices: Sequence[Path], root: Path) -> list[str]:
    """The start of a command line. The new folder `root` becomes the sandbox's /."""
    skeleton = _Skeleton(root)
    skeleton.copy_of(Path("/etc/hosts")).write_text("127.0.0.1 localhost\n")
    tmp = skeleton.follow(Path("/tmp"))
    for folder in (Path("/dev"), Path("/proc"), tmp, writable, *allowed.folders):
        skeleton.mount_point(skeleton.follow(folder))
    mounts: set[Path] = set()
    for tree in sorted({skeleton.follow(path) for path in allowed.trees}):
        if mounts.isdisjoint(tree.parents):
            mounts.add(skeleton.mount_point(tree))
    for file in {skeleton.follow(path) for path in allowed.files}:
        if not mounts.isdisjoint((file, *file.parents)):
            continue
        with suppress(FileNotFoundError):  # a project may be edited meanwhile
            if file.stat().st_size > _LARGEST_COPY_BYTES:
                mounts.add(skeleton.mount_point(file))
            else:
                shutil.copy2(file, skeleton.copy_of(file))  # its time keeps its bytecode valid

    line = [shutil.which("bwrap") or "bwrap", "--ro-bind", str(root), "/", "--tmpfs", str(tmp)]
    for path in skeleton.copy_of(tmp).iterdir():  # which the empty /tmp would hide
        how = ["--symlink", str(path.readlink())] if path.is_symlink() else ["--ro-bind", str(path)]
        line += [*how, str(tmp / path.name)]
    # A mount hides what was mounted under it before.
    line += ["--ro-bind", "/", "/"] if Path("/") in mounts else []
    line += _ISOLATION
    for path in sorted(mounts - {Path("/")}):
        line += ["--ro-bind", str(path), str(path)]
    for node in devices:
        line += ["--dev-bind", str(node), str(node)]
    return [*line, "--bind", str(writable), str(writable)]


class _Skeleton:
    """A copy of the folders and links that lead to the allowed paths."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._real = {Path("/"): Path("/")}

    def copy_of(self, real: Path) -> Path:
        """Where a path that has no link in it stands in the copy."""
        copy = self._root / real.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        return copy

    def mount_point(self, real: Path) -> Path:
        if real.is_dir():
            self.copy_of(real).mkdir(exist_ok=True)
        else:
            self.copy_of(real).touch()
        return real

    def follow(self, path: Path) -> Path:
        """Resolve a path, and copy each link on the way."""
        if path not in self._real:
            parent = self.follow(path.parent) if path.name else Path("/")
            step = parent / path.name
            if path.name == "..":
                step = self.mount_point(parent).parent
            elif step.is_symlink():
                if not os.path.lexists(link := self.copy_of(step)):
                    link.symlink_to(step.readlink())
                step = self.follow(parent / step.readlink())
            self._real[path] = step
        return self._real[path]
