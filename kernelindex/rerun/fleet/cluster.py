"""The devices of a Ray cluster.

Each job is pinned to a node whose device was probed. Ray's own accelerator labels cannot tell an
H100 PCIe from an H100 SXM, and a task that asks for a label no node has would wait for ever.
"""

import logging
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TextIO, cast
from urllib.parse import urlsplit

from kernelindex import __version__
from kernelindex.model.errors import InputError
from kernelindex.model.notes import Note
from kernelindex.rerun.case import Case
from kernelindex.rerun.fleet import node as on_node
from kernelindex.rerun.fleet.pool import Device, Lost
from kernelindex.rerun.harness.measure import why_no_gpu
from kernelindex.rerun.harness.options import Options
from kernelindex.rerun.harness.sandbox import NO_SANDBOX
from kernelindex.rerun.result import Rerun

try:
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise InputError("--ray needs Ray. Install kernelindex[fleet].") from error

_CONNECT_SECONDS = 10
_SURVEY_SECONDS = 180
_GRACE_SECONDS = 120
_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class _Node:
    id: str
    name: str
    slots: int
    request: dict[str, float]  # what one job takes of it


@dataclass(frozen=True)
class _Job:
    device: Device
    deadline: float


class _RecordsOnly:
    """Standard output for this thread. Ray's threads print warnings there, among the records."""

    def __init__(self) -> None:
        self._thread, self._records = threading.current_thread(), sys.stdout

    def __getattr__(self, name: str) -> Any:
        is_ours = threading.current_thread() is self._thread
        return getattr(self._records if is_ours else sys.stderr, name)


class RayPool:
    takes_other_hardware = False

    def __init__(self, address: str, options: Options, note: Note) -> None:
        if ":" in options.device:
            raise InputError("With --ray, the cluster chooses each job's GPU. Leave --device out.")
        self.devices: list[Device] = []
        self._address, self._note = address, note
        # Ray shows a task only its own GPU.
        self._options = options if options.device == "cpu" else replace(options, device="cuda")
        self._nodes: dict[Device, _Node] = {}
        self._running: dict[Any, _Job] = {}

    def __enter__(self) -> Self:
        _check_address(self._address)
        with ExitStack() as stack:
            stack.enter_context(redirect_stdout(cast(TextIO, _RecordsOnly())))
            try:
                ray.init(self._address, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, RayError, RuntimeError, ValueError) as error:
                raise InputError(f"--ray {self._address}: {error} Check `ray status`.") from error
            stack.callback(_disconnect)
            self._survey()
            self._connection = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def start(self, device: Device, case: Case) -> None:
        node = self._nodes[device]
        data = {name: Path(path).read_bytes() for name, path in case.data_files.items()}
        task = _submit(node, on_node.run_job, case, data, self._options, node.slots)
        # Each package has the whole time limit to install in.
        allowed = self._options.timeout * (1 + len(case.packages)) + _GRACE_SECONDS
        self._running[task] = _Job(device, time.monotonic() + allowed)

    def wait(self) -> tuple[Device, Rerun | Lost]:
        while True:
            ready, _ = ray.wait(list(self._running), timeout=_POLL_SECONDS)
            if ready:
                return self._running.pop(ready[0]).device, self._outcome(ready[0])
            for task, job in self._running.items():
                if time.monotonic() > job.deadline:
                    ray.cancel(task, force=True)
                    del self._running[task]
                    self.devices = [device for device in self.devices if device != job.device]
                    return job.device, Lost("The node is busy with other work, or is stuck.")

    def _outcome(self, task: Any) -> Rerun | Lost:
        try:
            rerun: Rerun = ray.get(task)
        except RayError as error:
            alive = {node["NodeID"] for node in _living_nodes()}
            self.devices = [device for device in self.devices if self._nodes[device].id in alive]
            return Lost(_reason(error))
        return rerun

    def _survey(self) -> None:
        """Ask every node for its device. One that cannot run jobs is left out, with a note."""
        nodes = [node for node in map(self._node, _living_nodes()) if node.slots]
        tasks = [_submit(node, on_node.survey, self._options) for node in nodes]
        if not tasks:
            return
        ready, _ = ray.wait(tasks, num_returns=len(tasks), timeout=_SURVEY_SECONDS)
        for node, task in zip(nodes, tasks, strict=True):
            if task not in ready:
                ray.cancel(task, force=True)
                self._note(f"Leaving out {node.name}: it was not free within {_SURVEY_SECONDS} s.")
            elif problem := self._enrol(node, task):
                self._note(f"Leaving out {node.name}: {problem}")

    def _enrol(self, node: _Node, survey: Any) -> str | None:
        try:
            version, environment = ray.get(survey)
        except RayError as error:
            return f"{_reason(error)} Each node needs kernelindex[fleet,rerun]."
        if version != __version__:
            return f"it has KernelIndex {version}, and this machine {__version__}."
        if environment["device"] != self._options.device:
            return f"{why_no_gpu(environment, self._options)}."
        if self._options.sandbox and environment["sandbox"].startswith(NO_SANDBOX):
            return "no sandbox works on it. Run `kernelindex doctor` there, or give --no-sandbox."
        for slot in range(node.slots):
            name = node.name if node.slots == 1 else f"{node.name}, GPU {slot + 1} of {node.slots}"
            device = Device(name, environment)
            self._nodes[device] = node
            self.devices.append(device)
        return None

    def _node(self, listed: dict[str, Any]) -> _Node:
        name = f"node {listed['NodeID'][:8]} at {listed['NodeManagerAddress']}"
        cores, gpus = (listed["Resources"].get(resource, 0) for resource in ("CPU", "GPU"))
        if self._options.device == "cpu":
            # Whatever else ran on the node would disturb the timing.
            return _Node(listed["NodeID"], name, int(cores > 0), {"num_cpus": cores})
        return _Node(listed["NodeID"], name, int(gpus), {"num_cpus": 0, "num_gpus": 1})


def _disconnect() -> None:
    """Ray ends a departed driver's tasks, and a job's workers end with their task."""
    with redirect_stdout(sys.stderr):  # it prints the warnings that it had held back
        ray.shutdown()


def _check_address(address: str) -> None:
    """Ray would start a cluster for some addresses, and retry a wrong one for many minutes."""
    if address == "auto":
        return
    host = port = None
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    if not (host and port):
        raise InputError(f"--ray {address}: give the head node as HOST:PORT, or give auto.")
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"--ray {address}: nothing answers there ({error}). Start it with `ray start --head`."
        ) from error


def _living_nodes() -> list[dict[str, Any]]:
    nodes: list[dict[str, Any]] = ray.nodes()  # type: ignore[no-untyped-call]
    return [node for node in nodes if node["Alive"]]


def _submit(node: _Node, function: Callable[..., Any], *arguments: Any) -> Any:
    """Ray must not retry a task itself: only the submitter knows which nodes would do."""
    here = NodeAffinitySchedulingStrategy(node.id, soft=False)
    task = ray.remote(function).options(max_retries=0, scheduling_strategy=here, **node.request)
    return task.remote(*arguments)


def _reason(error: RayError) -> str:
    cause = error.cause if isinstance(error, RayTaskError) else error
    lines = str(cause).strip().splitlines() or [""]
    return f"{type(cause).__name__}: {lines[0][:300]}"
