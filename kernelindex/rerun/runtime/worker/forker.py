"""The process that forks every worker, watches their memory, and leaves none behind."""

import ctypes
import json
import os
import resource
import select
import signal
import socket
import sys
import traceback
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, NoReturn

from kernelindex.rerun.runtime.channel import Channel, Message
from kernelindex.rerun.runtime.sandbox.confine import restrict
from kernelindex.rerun.runtime.worker.serve import preload, serve

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_WATCH_SECONDS = 0.25
_MAX_LOG_BYTES = 16 << 20


class _Process(NamedTuple):
    pid: int
    parent: int


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def _descendants() -> list[_Process]:
    children: dict[int, list[_Process]] = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = int((path / "stat").read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(_Process(int(path.name), parent))
    found = children.pop(os.getpid(), [])
    for process in found:
        found.extend(children.pop(process.pid, []))
    return found


def _private_bytes(pid: int) -> int:
    """Resident memory, less the libraries that all workers share."""
    try:
        _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
    except (OSError, ValueError):
        return 0
    return (int(resident) - int(shared)) * resource.getpagesize()


class Forker:
    def __init__(
        self, control: socket.socket, memory_bytes: int, policy: str | None = None
    ) -> None:
        """`policy` holds the Landlock rules that each worker adds to those of this process."""
        self._policy = policy
        self._control = Channel(control)
        self._memory_bytes = memory_bytes
        self._workers: set[int] = set()
        self._out_of_memory = False

    def run(self) -> None:
        # Orphans come to us, so that even a process that detaches itself can be found.
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        try:
            with suppress(EOFError, ConnectionError):
                while True:
                    if select.select([self._control.connection], [], [], _WATCH_SECONDS)[0]:
                        self._control.send(self._answer())
                    else:
                        self._watch()
        finally:
            for pid in list(self._workers):
                self._stop(pid)

    def _answer(self) -> Message:
        _, descriptors, _, _ = socket.recv_fds(self._control.connection, 1, 1)
        message, _ = self._control.receive()
        if "stop" in message:
            status = self._stop(message["stop"])
            return {"status": status, "out_of_memory": self._out_of_memory}
        if "preload" in message:
            with suppress(ImportError):
                import_module(message["preload"])
            return {}
        self._out_of_memory = False
        with socket.socket(fileno=descriptors[0]) as connection:
            connection.set_inheritable(False)
            with warnings.catch_warnings():
                # Python warns of the idle threads that a BLAS library starts when it is loaded.
                warnings.simplefilter("ignore", DeprecationWarning)
                pid = os.fork()
            if pid == 0:
                self._become_worker(connection, message["start"])
        self._workers.add(pid)
        return {"pid": pid}

    def _become_worker(self, connection: socket.socket, home: str) -> NoReturn:
        try:
            self._control.connection.close()
            os.setsid()
            _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.environ.update(HOME=home, TMPDIR=home, TORCHINDUCTOR_CACHE_DIR=f"{home}/inductor")
            if self._policy:
                restrict(**json.loads(self._policy))
            serve(Channel(connection))
        except Exception:  # noqa: BLE001 (nothing may unwind into the forker's loop)
            traceback.print_exc()
        finally:
            os._exit(1)

    def _stop(self, pid: int) -> int:
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError, PermissionError):
                kill(pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        self._workers.discard(pid)
        while orphans := [
            process.pid
            for process in _descendants()
            if process.parent == os.getpid() and process.pid not in self._workers
        ]:
            for orphan in orphans:
                os.kill(orphan, signal.SIGKILL)
                os.waitpid(orphan, 0)
        return status

    def _watch(self) -> None:
        # A limit on address space would break CUDA, which reserves far more than it uses.
        inherited = _private_bytes(os.getpid())
        sizes = {process.pid: _private_bytes(process.pid) for process in _descendants()}
        grown = sum(size - inherited * (pid in self._workers) for pid, size in sizes.items())
        if sizes and inherited + grown > self._memory_bytes:
            self._out_of_memory = True
            for pid in sizes:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        if os.fstat(sys.stdout.fileno()).st_size > _MAX_LOG_BYTES:
            os.ftruncate(sys.stdout.fileno(), 0)


if __name__ == "__main__":
    preload()
    try:
        Forker(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), *sys.argv[3:]).run()
    except Exception:  # noqa: BLE001
        traceback.print_exc()
    os._exit(0)  # tearing torch down takes most of a second
