from pathlib import Path

import click

from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_records, say, warn
from kernelindex.cli.worker_options import (
    allow_read_option,
    device_option,
    python_option,
    sandbox_option,
)
from kernelindex.index.index import Index
from kernelindex.rerun.doctor import diagnose
from kernelindex.rerun.harness.options import Options


@click.command("doctor")
@device_option
@python_option
@sandbox_option
@allow_read_option
@json_option
@db_option
def command(
    device: str,
    python: str | None,
    no_sandbox: bool,
    allow_read: tuple[str, ...],
    as_json: bool,
    db: Path | None,
) -> None:
    """Say what this machine can rerun."""
    options = Options(device, python, timeout=300, sandbox=not no_sandbox, readable=allow_read)
    diagnosis = diagnose(options)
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
