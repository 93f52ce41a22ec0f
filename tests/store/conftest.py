import shutil

import pytest

from kernelindex.store import migrations


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    """Pretend to be a later release, with one more migration."""

    def add(script):
        folder = shutil.copytree(
            migrations.bundled("schema"), tmp_path / "later", dirs_exist_ok=True
        )
        (folder / "9999_later.sql").write_text(script)
        monkeypatch.setattr(migrations, "bundled", lambda name: folder)

    return add
