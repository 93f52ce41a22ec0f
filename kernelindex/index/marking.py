"""Store each changed claim's findings, and whether it can be rerun."""

import numpy as np
from numpy.typing import NDArray

from kernelindex.audit.marking import Alike, Auditor, Claims
from kernelindex.rerun.adapters.registry import missing_for_rerun
from kernelindex.search import Searcher
from kernelindex.store import Store
from kernelindex.store.columns import write_marks
from kernelindex.store.records import RecordReader


def mark_claims(store: Store) -> None:
    with store.writing() as connection:
        table = Searcher(store).table()
        auditor = Auditor(table)
        with_recipes = [
            row
            for (row,) in connection.execute(
                "SELECT row FROM recipes JOIN claim_rows ON claim_rows.id = claim_id"
                " WHERE NOT imported"
            )
        ]
        for document_id in auditor.documents_due():
            document = table.columns.claims_of(document_id)
            groups = list(auditor.alike(document))
            flags = auditor.flags(document_id, document, groups)
            rerunnable = _rerunnable(auditor.reader, document, groups)
            rerunnable |= np.isin(document["row"], with_recipes)
            write_marks(connection, document_id, document, flags, rerunnable)
        connection.execute("UPDATE documents SET audited = 1 WHERE NOT audited")


def _rerunnable(reader: RecordReader, document: Claims, groups: list[Alike]) -> NDArray[np.bool_]:
    """One claim answers for all that are like it."""
    rerunnable = np.zeros(len(document["row"]), bool)
    examples = reader.stored([int(document["row"][group.claims[0]]) for group in groups])
    for group, example in zip(groups, reader.claims(examples), strict=True):
        rerunnable[group.claims] = not missing_for_rerun(example)
    return rerunnable
