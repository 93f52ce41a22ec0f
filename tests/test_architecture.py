import ast
import subprocess
import sys

import pytest

import kernelindex
from tests.support import ROOT

# Each imports only from those before it.
STAGES = [
    *("model", "sources", "readers", "store", "search", "audit", "cite", "rerun"),
    *("index", "web", "mcp_server", "cli", "__main__"),
]
PACKAGE = ROOT / "kernelindex"


def imported_stages(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("kernelindex."))


def test_stages_import_only_from_earlier_stages():
    upward = []
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        stage = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        allowed = {*STAGES[: STAGES.index(stage) + 1], "__version__"}
        upward += [(str(file), other) for other in set(imported_stages(file)) - allowed]
    assert upward == []


@pytest.mark.parametrize("name", kernelindex.__all__)
def test_each_public_name_loads_and_is_documented(name):
    assert getattr(kernelindex, name).__name__ == name
    assert f"`{name}`" in (ROOT / "docs" / "python-api.md").read_text(encoding="utf-8")


def test_searching_and_citing_load_no_heavy_library(index):
    script = (
        "import sys; from kernelindex import Index;"
        f"Index({str(index.store.path)!r}).cite(query='h100 gemm'); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"torch", "ray", "datasette", "httpx", "pyarrow", "sqlite_utils", "mcp"}
    assert not heavy & set(loaded.stdout.split())
