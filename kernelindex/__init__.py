"""A search index of GPU performance claims, each with its source.

The names in `__all__` are the public API. They load on first use, to keep commands quick to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kernelindex.audit import Finding, PeakShare
    from kernelindex.index.index import Index
    from kernelindex.model.claim import Claim, Provenance
    from kernelindex.model.errors import InputError, KernelIndexError, NotFoundError, QueryError
    from kernelindex.model.figure import Figure, Series
    from kernelindex.model.snapshot import Snapshot
    from kernelindex.readers.base import Reader
    from kernelindex.search import Results
    from kernelindex.search.compare import Comparison, Ranking
    from kernelindex.search.results import Spread, Sweep

__version__ = "0.2.0"

__all__ = [
    "Claim",
    "Comparison",
    "Figure",
    "Finding",
    "Index",
    "InputError",
    "KernelIndexError",
    "NotFoundError",
    "PeakShare",
    "Provenance",
    "QueryError",
    "Ranking",
    "Reader",
    "Results",
    "Series",
    "Snapshot",
    "Spread",
    "Sweep",
]

_MODULES = {
    "index.index": ("Index",),
    "audit": ("Finding", "PeakShare"),
    "model.claim": ("Claim", "Provenance"),
    "model.errors": ("InputError", "KernelIndexError", "NotFoundError", "QueryError"),
    "model.figure": ("Figure", "Series"),
    "model.snapshot": ("Snapshot",),
    "readers.base": ("Reader",),
    "search": ("Results",),
    "search.compare": ("Comparison", "Ranking"),
    "search.results": ("Spread", "Sweep"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
