from pathlib import Path

import click

from kernelindex.cli.layout import heading, labelled, table
from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_records, say, warn
from kernelindex.index.index import Index
from kernelindex.model.wording import figure_text, hardware_text, shape_text
from kernelindex.search.compare import Comparison

_UNKNOWN = "unknown"


@click.command("compare")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@json_option
@db_option
def command(ids: tuple[str, ...], as_json: bool, db: Path | None) -> None:
    """Set 2 to 8 claims side by side, and say whether they can be compared."""
    with Index(db, note=warn) as index:
        comparison = index.compare(ids)
    if as_json:
        print_records([comparison])
        return
    table(_rows(comparison))
    say()
    if comparison.comparable:
        heading("Comparable: the same work on the same GPU. Best first:")
        labelled((f"{rank}.", claim_id) for rank, claim_id in enumerate(comparison.ranking, 1))
    else:
        heading("Not comparable:")
        labelled(("-", reason) for reason in comparison.reasons)


def _rows(comparison: Comparison) -> list[list[str]]:
    claims = comparison.claims
    rows: dict[str, list[str | None]] = {
        "id": [claim.id for claim in claims],
        "subject": [claim.subject for claim in claims],
        "figure": [figure_text(claim, rounded=True) for claim in claims],
        "metric": [claim.metric for claim in claims],
        "baseline": [claim.baseline for claim in claims],
        "GPU": [hardware_text(claim) for claim in claims],
        "dtype": [claim.dtype for claim in claims],
        "shape": [shape_text(claim.shape) for claim in claims],
        "source": [claim.provenance.source for claim in claims],
        "findings": [", ".join(claim.flags) or "none" for claim in claims],
        "verdict": [claim.verdict or "not rerun" for claim in claims],
    }
    for difference in comparison.differences:
        rows.setdefault(difference.aspect, difference.values)
    return [
        [aspect, *(value or _UNKNOWN for value in values)]
        for aspect, values in rows.items()
        if any(values)
    ]
