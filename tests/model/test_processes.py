import subprocess
import sys

import pytest

from tests.support import ROOT

PROGRAM = """
import os, sys
from kernelindex.model import processes
os.chdir(sys.argv[1])
process, pipe = processes.start("kernelindex.index.worker")
print(pipe.recv()[0])
"""


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_a_child_imports_nothing_from_the_current_folder(tmp_path, monkeypatch, flags):
    (tmp_path / "kernelindex").mkdir()
    for name in ("kernelindex/__init__", "sitecustomize", "signal", "pickle", "socket"):
        (tmp_path / f"{name}.py").write_text("print('imported'); raise SystemExit")
    monkeypatch.setenv("PYTHONPATH", ".")
    command = [sys.executable, *flags, "-c", PROGRAM, tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("snapshot\n", "")
