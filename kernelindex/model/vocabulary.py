"""Read the vocabulary files in data/."""

import re
import tomllib
from functools import cache
from typing import Any

from kernelindex.model.resources import bundled

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads((bundled("data") / f"{name}.toml").read_text(encoding="utf-8"))


def squash(name: str) -> str:
    """A name without case, spaces or punctuation, so that "RTX-4090" equals "rtx 4090"."""
    return _NOT_ALPHANUMERIC.sub("", name).lower()
