"""Store each shape once, with its axes also packed for range filters."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kernelindex.model.assemble import tidy_shape
from kernelindex.model.ids import digest
from kernelindex.model.terms import Shape
from kernelindex.store.bulk import insert_columns
from kernelindex.store.codes import IN_JSON_LIST, to_json
from kernelindex.store.packing import pack_array, unpack_array

_MOST_CACHED = 250_000
_WHOLE = frozenset([int])


@lru_cache(maxsize=1024)
def _template(axes: tuple[str, ...]) -> str:
    """A format string that takes whole sizes along these axes, and gives their sorted JSON."""
    names = [to_json(axis).replace("{", "{{").replace("}", "}}") for axis in axes]
    order = sorted(range(len(axes)), key=axes.__getitem__)
    return "{{" + ",".join(f"{names[at]}:{{{at}}}" for at in order) + "}}"


def shapes_as_json(shapes: Iterable[Shape | None]) -> list[str | None]:
    """Each shape as it is stored: the JSON of `tidy_shape`."""
    texts: list[str | None] = []
    previous = text = None
    for shape in shapes:
        if not shape:
            text = None
        elif shape == previous:
            pass
        elif _WHOLE.issuperset(map(type, shape.values())):
            text = _template(tuple(shape)).format(*shape.values())
        else:
            text = to_json(tidy_shape(shape))
        previous = shape
        texts.append(text)
    return texts


class ShapeWriter:
    """Gives shapes their ids within one transaction. Call `flush` before it ends."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._ids: dict[str | None, int] = {}
        self._new: defaultdict[tuple[str, ...], list[tuple[float, ...]]] = defaultdict(list)

    def intern(self, shapes: Iterable[Shape | None]) -> list[int | None]:
        """Each shape's row id. New ones are added."""
        return self.intern_json(shapes_as_json(shapes))

    def intern_json(self, texts: Sequence[str | None]) -> list[int | None]:
        """The same, for what `shapes_as_json` gives."""
        if len(self._ids) >= _MOST_CACHED:
            self.flush()
        if uncached := [text for text in dict.fromkeys(texts) if text and text not in self._ids]:
            self._find_or_add({text: digest(text, 8) >> 1 for text in uncached})
        return list(map(self._ids.get, texts))

    def _find_or_add(self, digests: dict[str, int]) -> None:
        connection, wanted = self._connection, to_json(list(digests.values()))
        self._ids.update(
            connection.execute(
                f"SELECT axes, id FROM shapes WHERE digest {IN_JSON_LIST}", (wanted,)
            )
        )
        new = [text for text in digests if text not in self._ids]
        (last,) = connection.execute("SELECT ifnull(max(id), 0) FROM shapes").fetchone()
        insert_columns(connection, "shapes", {"digest": [digests[t] for t in new], "axes": new})
        shapes = zip(new, json.loads(f"[{','.join(new)}]"), strict=True)
        for shape_id, (text, shape) in enumerate(shapes, last + 1):
            self._ids[text] = shape_id
            self._new[tuple(shape)].append((shape_id, *shape.values()))

    def flush(self) -> None:
        for axes, rows in self._new.items():
            table = np.array(rows, dtype="<f8")
            shape_ids = pack_array(table[:, 0].astype("<i4"))
            self._connection.executemany(
                "INSERT INTO packed_axes VALUES (?, ?, ?)",
                (
                    (axis.casefold(), shape_ids, pack_array(table[:, column]))
                    for column, axis in enumerate(axes, start=1)
                ),
            )
        self._new.clear()
        self._ids.clear()


def load_axis(connection: sqlite3.Connection, axis: str, last_shape: int) -> NDArray[np.float64]:
    """Each shape's size along an axis, by shape id; NaN where the shape has no such axis."""
    sizes = np.full(last_shape + 1, np.nan)
    for packed_ids, packed_sizes in connection.execute(
        "SELECT shape_ids, sizes FROM packed_axes WHERE axis = ?", (axis.casefold(),)
    ):
        shape_ids = unpack_array(packed_ids, "<i4")
        if shape_ids[-1] <= last_shape:
            sizes[shape_ids] = unpack_array(packed_sizes, "<f8")
    return sizes


def load_axis_sets(
    connection: sqlite3.Connection, last_shape: int
) -> tuple[list[frozenset[str]], NDArray[np.int32]]:
    """The distinct sets of axis names, in lower case, and which one each shape id has."""
    blocks = defaultdict(set)
    for axis, packed_ids in connection.execute("SELECT axis, shape_ids FROM packed_axes"):
        blocks[packed_ids].add(axis)
    numbering: dict[frozenset[str], int] = {frozenset(): 0}
    by_shape = np.zeros(last_shape + 1, np.int32)
    for packed_ids, axes in blocks.items():
        number = numbering.setdefault(frozenset(axes), len(numbering))
        by_shape[unpack_array(packed_ids, "<i4")] = number
    return list(numbering), by_shape


def load_shapes(connection: sqlite3.Connection, shape_ids: Iterable[int]) -> dict[int, Shape]:
    found = connection.execute(
        f"SELECT id, axes FROM shapes WHERE id {IN_JSON_LIST}",
        (to_json([int(shape_id) for shape_id in shape_ids]),),
    )
    return {shape_id: json.loads(axes) for shape_id, axes in found}
