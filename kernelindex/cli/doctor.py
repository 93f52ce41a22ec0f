from pathlib import Path
from typing import Any

import click

from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_records, say, warn
from kernelindex.cli.rerun import (
    allow_read_option,
    device_option,
    python_option,
    sandbox_option,
)
from kernelindex.index.index import Index


@click.command("doctor")
@device_option
@python_option
@sandbox_option
@allow_read_option
@json_option
@db_option
def command(as_json: bool, db: Path | None, **arguments: Any) -> None:
    """Say what this machine can rerun."""
    diagnosis = Index.doctor(**arguments)
    if as_json:
        print_records([diagnosis])
        return
    for finding in diagnosis.findings:
        say(f"{'yes' if finding.ok else 'no':<4} {finding.name:<10} {finding.detail}")
    if diagnosis.query:
        with Index(db, note=warn) as index:
            total = index.search(diagnosis.query).total
        say(f"\nRerunnable claims about this GPU: {total:,}")
        say(f"  kernelindex search '{diagnosis.query}'")
