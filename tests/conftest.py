import pytest

from kernelindex.index.index import Index
from tests.support import SHARED


@pytest.fixture(autouse=True)
def isolated_user_folders(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own index, cache or token."""
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("KERNELINDEX_DB", str(home / "default.db"))
    monkeypatch.setenv("KERNELINDEX_STARTER", "0")
    for token in ("GITHUB_TOKEN", "HF_TOKEN"):
        monkeypatch.delenv(token, raising=False)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("no shared folder beside the checkout")
    return SHARED


@pytest.fixture
def index(tmp_path):
    """An empty index."""
    with Index(tmp_path / "index.db") as opened:
        yield opened
