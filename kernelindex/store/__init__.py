"""The SQLite file. Every statement of SQL is in this package."""

from kernelindex.store.ingest import Ingested
from kernelindex.store.store import Store

__all__ = ["Ingested", "Store"]
