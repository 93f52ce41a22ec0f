"""Figures in a document's tables."""

from kernelindex.readers.documents.tables.figures import read_table
from kernelindex.readers.formats.printed import tables_in_code

__all__ = ["read_table", "tables_in_code"]
