"""A sandbox that needs no privilege: Landlock refuses all but the allow-list, seccomp sockets."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from kernelindex.rerun.harness import confine, seccomp
from kernelindex.rerun.harness.allowlist import AllowList
from kernelindex.rerun.harness.confine import LIST, READ, READ_WRITE, TRUNCATE, WRITE_FILE

ENVIRONMENT = {
    # git stops at a file that it can see and may not read.
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    # A pool of processes needs /dev/shm, which holds other programs' data.
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}

_WRITE = WRITE_FILE | TRUNCATE
_KERNEL_SETTING = "/proc/sys/kernel/core_pattern"
_DEVICES = ("null", "zero", "full", "random", "urandom")
_PROC = "self cpuinfo meminfo stat loadavg uptime version filesystems sys/kernel/osrelease sys/vm"


@cache
def problem() -> str | None:
    """Why Landlock cannot be used here, with the remedy, or None if it can."""
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        return "Landlock is used only on Linux for x86-64 and ARM64."
    # The first version forbids moving a file to another folder, which Triton's cache does.
    if confine.kernel_abi() < confine.RENAME_ABI:
        return "Landlock is missing or too old: boot Linux 5.19 or later with it enabled."
    with tempfile.TemporaryDirectory() as scratch:
        trial = [*_launcher([("/", READ)], Path(scratch, "policy")), "/bin/sh", "-c", ""]
        try:
            subprocess.run(trial, capture_output=True, text=True, timeout=30, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            said = str(getattr(error, "stderr", None) or error).strip().rpartition("\n")[2]
            return f"Landlock does not work ({said}): allow it and seccomp in the container."
    return None


def gaps() -> str:
    """What stays possible here, and would not under bubblewrap."""
    signals = " signal your processes," if confine.kernel_abi() < confine.SCOPE_ABI else ""
    return (
        "The code can still see the names and sizes of your files, change their permissions and "
        f"times,{signals} and may see other processes' command lines."
    )


def command(allowed: AllowList, writable: Path, devices: Sequence[Path], file: Path) -> list[str]:
    """The start of a command line. The policy is written to the new `file`."""
    rules = [(str(path), READ) for path in (*allowed.trees, *allowed.files)]
    rules += [(str(folder), LIST) for folder in allowed.folders]
    rules += [(f"/dev/{name}", READ | _WRITE) for name in _DEVICES]
    rules += [(str(node), READ | _WRITE) for node in devices]
    # The CUDA driver names its threads through /proc, and fails if it cannot. But where root can
    # write the kernel's settings there, that right would be a way out.
    may_write = devices and not os.access(_KERNEL_SETTING, os.W_OK)
    rules += [("/proc", READ | _WRITE if may_write else READ), (str(writable), READ_WRITE)]
    return _launcher(rules, file)


def worker_policy(has_gpu: bool) -> str:
    """A second layer for each worker, which keeps it from the forker and from other workers.

    The forker needs all of /proc to watch them. So does a GPU's driver: it reads the folder of each
    process that a command starts, and no rule can name a folder that does not exist yet.
    """
    paths = [path for path in Path("/").iterdir() if path.name != "proc" and not path.is_symlink()]
    paths += [Path("/proc")] if has_gpu else [Path("/proc", name) for name in _PROC.split()]
    rules = [(str(path), READ_WRITE) for path in paths]
    return json.dumps({"abi": confine.kernel_abi(), "rules": rules})


def _launcher(rules: list[tuple[str, int]], file: Path) -> list[str]:
    abi = confine.kernel_abi()
    program = seccomp.program(guard_truncation=abi < confine.TRUNCATE_ABI)
    file.write_text(json.dumps({"abi": abi, "rules": rules, "seccomp": program.hex()}))
    return [sys.executable, "-I", "-S", confine.__file__, str(file)]
