"""Find the folders that ship beside the code, and the files that the user names."""

import os
from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(folder: Literal["data", "ingest", "schema"]) -> Path:
    """The folder inside an installed wheel, or at the root of a checkout."""
    installed = _PACKAGE / "_bundled" / folder
    return installed if installed.is_dir() else _PACKAGE.parent / folder


def user_path(path: Path | str) -> Path:
    """With `~` expanded. `Path.expanduser` would raise on a name such as `~backup.db`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
