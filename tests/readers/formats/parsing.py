"""Short ways to look at a parsed document."""

from kernelindex.readers.formats import parse
from kernelindex.readers.formats.document import Table
from tests.support import snapshot_of


def blocks_of(source, path, **options):
    return parse(snapshot_of(source, path, **options)).blocks


def texts_of(source, path, **options):
    blocks = blocks_of(source, path, **options)
    return [block.text.content for block in blocks if hasattr(block, "text")]


def tables_of(source, path, **options):
    return [block for block in blocks_of(source, path, **options) if isinstance(block, Table)]


def cells_of(table):
    return [[cell.content for cell in row] for row in table.rows]


def place_of(words, source, path, **options):
    """Where the parsed document says that these words stand."""
    for block in blocks_of(source, path, **options):
        rows = block.rows if isinstance(block, Table) else [[getattr(block, "text", None)]]
        for text in (text for row in rows for text in row if text and words in text.content):
            return text.place_at(text.content.index(words))
    raise AssertionError(f"{words!r} is not in the document")
