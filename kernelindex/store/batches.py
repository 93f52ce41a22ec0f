"""Turn figures into columns of plain values that are ready to insert.

Nothing here touches an index, so a worker process can do it and send the result cheaply.
"""

import json
from collections.abc import Iterable, Iterator
from math import isfinite
from operator import attrgetter
from typing import Any, NamedTuple

from kernelindex.model.assemble import base_values
from kernelindex.model.errors import InputError
from kernelindex.model.figure import Figure
from kernelindex.model.ids import IdMaker, id_scope, slots_of
from kernelindex.model.origin import Origin
from kernelindex.model.terms import Relation
from kernelindex.model.units import base_scale
from kernelindex.store.bulk import batches
from kernelindex.store.codes import BOUNDS, CURRENT, RETRACTED, to_json
from kernelindex.store.series import SeriesKey, series_from, series_key, series_values
from kernelindex.store.shapes import shapes_as_json

BATCH_SIZE = 5_000
_BOUND_CODES = {bound: code for code, bound in enumerate(BOUNDS)}
_COPIED_FIELDS = (
    *("figure", "figure_high", "qualifier"),
    *("line", "page", "pointer", "anchor", "quote"),
)

# A claim's id, and the id of the claim that stands in this relation to it.
Link = tuple[str, Relation, str]


class Batch(NamedTuple):
    """Claims of one document, as lists of one length, and the links that they complete."""

    series: list[SeriesKey]
    shapes: list[str | None]  # as JSON
    columns: dict[str, list[Any]]  # of the claim_rows table
    links: list[Link]

    def only(self, chosen: list[int]) -> "Batch":
        def pick(values: list[Any]) -> list[Any]:
            return [values[index] for index in chosen]

        columns = {name: pick(values) for name, values in self.columns.items()}
        return Batch(pick(self.series), pick(self.shapes), columns, [])

    def figure(self, index: int) -> Figure:
        """One claim's number and conditions, to compare with a stored one."""
        shape, details = self.shapes[index], self.columns["details"][index]
        return Figure(
            series_from(self.series[index][1]),
            key="",
            figure=self.columns["figure"][index],
            shape=json.loads(shape or "null"),
            details=json.loads(details or "null"),
        )


def batches_of(origin: Origin, figures: Iterable[Figure]) -> Iterator[Batch]:
    """Give a document's figures their ids, and yield them in the order they were read."""
    id_maker = IdMaker(id_scope(origin.document))
    forward: list[tuple[str, Relation, Figure]] = []  # links to figures that are yet to come
    for chunk in batches(figures, BATCH_SIZE):
        ids = id_maker.assign(chunk)
        statuses = [RETRACTED if figure.retracted else CURRENT for figure in chunk]
        batch = batch_of(origin, chunk, id=ids, slot=slots_of(chunk), status=statuses)
        for claim_id, figure in zip(ids, chunk, strict=True):
            for relation, target in figure.links:
                if target.claim_id:
                    batch.links.append((claim_id, relation, target.claim_id))
                else:
                    forward.append((claim_id, relation, target))
        yield batch
    if links := [(one, relation, to.claim_id) for one, relation, to in forward if to.claim_id]:
        yield batch_of(origin, [], id=[], slot=[], status=[])._replace(links=links)


def batch_of(origin: Origin, figures: list[Figure], **columns: list[Any]) -> Batch:
    """`columns` gives what a figure does not hold: `id`, `slot`, `status` and any `added_at`."""
    series = [figure.series for figure in figures]
    distinct = set(series)
    factors = {one: base_scale(one.metric, one.unit)[0] for one in distinct}
    # In prose, each figure's key has its own sentence.
    keys = {one: (None, series_values(one)) for one in distinct if one.method != "prose"}
    values = list(map(base_values, figures, map(factors.__getitem__, series)))
    columns |= {
        "value": [value for value, _ in values],
        "value_high": [high for _, high in values],
        "bound": [_BOUND_CODES[figure.bound] for figure in figures],
        "details": [to_json(figure.details) if figure.details else None for figure in figures],
        **{name: list(map(attrgetter(name), figures)) for name in _COPIED_FIELDS},
    }
    for name in ("figure", "figure_high", "value", "value_high"):
        if not all(map(isfinite, filter(None, columns[name]))):
            index = next(at for at, number in enumerate(columns[name]) if not isfinite(number or 0))
            raise _not_finite(origin, figures[index])
    return Batch(
        [keys.get(figure.series) or series_key(figure) for figure in figures],
        shapes_as_json(figure.shape for figure in figures),
        columns,
        [],
    )


def _not_finite(origin: Origin, figure: Figure) -> InputError:
    place = f"line {figure.line}" if figure.line else figure.pointer
    return InputError(
        f"{origin.path or origin.document}, {place}: {figure.figure} {figure.series.unit} "
        "is not a finite figure. Correct or remove it."
    )
