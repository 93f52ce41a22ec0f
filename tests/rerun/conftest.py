import venv

import pytest

from kernelindex.rerun.runtime.harness.workers import WorkerPool
from kernelindex.rerun.runtime.sandbox import bubblewrap, confine, landlock
from tests.rerun.lab import QUICK, Lab


@pytest.fixture(scope="session")
def lab():
    with WorkerPool(QUICK) as pool:
        yield Lab(pool)


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """An interpreter with only the standard library, whose workers start at once."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    return str(folder / "bin" / "python")


def choose_sandbox(name, monkeypatch):
    if name and (problem := {"bubblewrap": bubblewrap, "Landlock": landlock}[name].problem()):
        pytest.skip(problem)
    if name == "Landlock":
        monkeypatch.setattr(bubblewrap, "problem", lambda: "bubblewrap is not installed.")
    return name


@pytest.fixture(params=["bubblewrap", "Landlock"])
def sandbox(request, monkeypatch):
    """The name of the sandbox that this machine is made to choose."""
    return choose_sandbox(request.param, monkeypatch)


@pytest.fixture(params=["bubblewrap", "Landlock", None])
def any_sandbox(request, monkeypatch):
    return choose_sandbox(request.param, monkeypatch)


@pytest.fixture
def under_landlock(monkeypatch):
    choose_sandbox("Landlock", monkeypatch)


@pytest.fixture
def no_sandbox_works(monkeypatch):
    monkeypatch.setattr(bubblewrap, "problem", lambda: "bubblewrap is not installed.")
    monkeypatch.setattr(confine, "kernel_abi", lambda: 0)
    monkeypatch.setattr(landlock, "problem", landlock.problem.__wrapped__)
