from pathlib import Path
from typing import Any, get_args

import click

from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_claim, warn
from kernelindex.index.edit import add_claim, parse_shape
from kernelindex.index.indexing import finish_indexing, open_store
from kernelindex.model.terms import Bound, Metric


@click.command("add")
@click.argument("figure")
@click.option("--subject", required=True, help="What was measured.")
@click.option("--url", help="Where the figure stands. Without it the claim is never published.")
@click.option("--baseline", help="What a speedup is measured against.")
@click.option("--gpu")
@click.option("--dtype")
@click.option("--operation")
@click.option("--shape", help="Named axes, as in M=4096,N=1024.")
@click.option("--metric", type=click.Choice(get_args(Metric)), help="Default: from the unit.")
@click.option("--bound", type=click.Choice(get_args(Bound)), default="exact")
@click.option("--quote", help="The source's own words.")
@json_option
@db_option
def command(figure: str, shape: str | None, as_json: bool, db: Path | None, **fields: Any) -> None:
    """Add a claim by hand. FIGURE is a number with its unit, such as 2.1x or 12.5ms."""
    with open_store(db, warn) as store:
        axes = parse_shape(shape) if shape else None
        claim = add_claim(store, figure, shape=axes, note=warn, **fields)
        finish_indexing(store)
        print_claim(store.claim(claim.id), as_json)
