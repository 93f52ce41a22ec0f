import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, ingest_version, series_of

COMMANDS = [
    ["cite", "-q", ""],
    ["search", ""],
    ["search", "", "--json"],
    ["export", "-o", "-"],
    ["search", "--help"],
]
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def kernelindex(index):
    ingest_version(index.store, {"a": 1}, series=series_of(subject="矩阵 tiled", unit="µs"))

    def start(*arguments, stdout=subprocess.PIPE, **variables):
        return subprocess.run(
            [sys.executable, "-m", "kernelindex", *arguments, "--db", index.store.path],
            stdout=stdout,
            stderr=subprocess.PIPE,
            env={**os.environ, **variables},
            cwd=ROOT,
        )

    return start


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", COMMANDS)
def test_output_to_a_full_disk_gives_one_message(kernelindex, arguments):
    with Path("/dev/full").open("wb") as full:
        done = kernelindex(*arguments, stdout=full)
    assert (done.returncode, done.stderr.count(b"No space left")) == (2, 1)
    assert b"Traceback" not in done.stderr


def test_text_is_utf8_in_an_ascii_locale(kernelindex, tmp_path):
    (tmp_path / "结果.md").write_text("Größe is 2× faster than cuBLAS.", encoding="utf-8")
    assert kernelindex("ingest", tmp_path / "结果.md", **ASCII).returncode == 0
    assert json.loads(kernelindex("search", "矩阵", "--json", **ASCII).stdout)["unit"] == "µs"
    assert "µs" in kernelindex("search", "tiled", **ASCII).stdout.decode()
    assert "结果.md" in kernelindex("cite", "-q", "cublas", "-f", "ris", **ASCII).stdout.decode()
    assert "Größe" in kernelindex("add", "2x", "--subject", "Größe", **ASCII).stdout.decode()
