"""The queries behind the flags that are stored with each claim."""

import sqlite3

from kernelindex.store.codes import BOUNDS, IN_JSON_LIST, RELATIONS, to_json


def _column(connection: sqlite3.Connection, query: str, *parameters: object) -> list[int]:
    return [value for (value,) in connection.execute(query, parameters)]


def is_audit_due(connection: sqlite3.Connection) -> bool:
    return bool(_column(connection, "SELECT 1 FROM documents WHERE NOT audited LIMIT 1"))


def documents_to_audit(connection: sqlite3.Connection) -> list[int]:
    """Those that changed, and those with speedups that a changed baseline could affect."""
    return _column(
        connection,
        "SELECT id FROM documents WHERE NOT audited UNION"
        " SELECT document_id FROM series WHERE metric = 'speedup' AND workload IN ("
        "  SELECT workload FROM documents JOIN series ON document_id = documents.id"
        "  WHERE NOT audited AND is_baseline)",
    )


def set_all_audited(connection: sqlite3.Connection) -> None:
    connection.execute("UPDATE documents SET audited = 1 WHERE NOT audited")


def rows_with_recipes(connection: sqlite3.Connection) -> list[int]:
    """The claims that have a recipe of the user's own."""
    return _column(
        connection,
        "SELECT row FROM recipes JOIN claim_rows ON claim_rows.id = claim_id WHERE NOT imported",
    )


def speedups_from(connection: sqlite3.Connection, rows: list[int]) -> list[int]:
    """The speedups that have one of these claims as their subject's timing."""
    return _column(
        connection,
        f"SELECT claim_row FROM claim_links WHERE target_row {IN_JSON_LIST} AND relation = ?",
        to_json(rows),
        RELATIONS.index("subject_timing"),
    )


def best_case_rows(connection: sqlite3.Connection, document_id: int) -> list[int]:
    """A document's "up to" claims, apart from worst cases such as "up to 5 ms"."""
    return _column(
        connection,
        "SELECT row FROM claim_rows JOIN series ON series.id = series_id"
        " WHERE document_id = ? AND bound = ?"
        " AND (metric NOT IN ('latency', 'memory') OR unit IN ('x', '%'))"
        " AND (metric != 'speedup' OR ifnull(value, 1) >= 1)",
        document_id,
        BOUNDS.index("up_to"),
    )
