from typing import Any

import click

from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_records, say, warn
from kernelindex.cli.targets import Tally, opened, target_options
from kernelindex.index import extract as job
from kernelindex.model.claim import Claim
from kernelindex.model.errors import UnrecognisedFormatError
from kernelindex.model.wording import counted, place_text, statement


@click.command("extract")
@click.argument("target")
@target_options
@db_option
@json_option
def command(target: str, draft_mapping: bool, db: object, as_json: bool, **options: Any) -> None:
    """Print what `ingest` would add, touching no index."""
    tally = Tally()
    printed: set[str] = set()
    with opened([target], **options) as items:
        if draft_mapping:
            say(job.draft_mapping(items, warn).rstrip())
            return
        for reading in job.extract(items):
            if isinstance(reading.error, UnrecognisedFormatError):
                tally.passed_over += 1
            elif reading.error:
                tally.fail(str(reading.error))
            else:
                tally.read += 1
                before = len(printed)
                # Each version in a history repeats most of the claims of the one before.
                for claim in (claim for claim in reading.claims if claim.id not in printed):
                    printed.add(claim.id)
                    _print(claim, reading.found.name, as_json)
                if reading.found.named or len(printed) > before:
                    tally.note(reading.notes)
    tally.require_something([target])
    summary = f"Found {counted(len(printed), 'claim')} in {counted(tally.read, 'document')}."
    if not as_json or not printed or tally.leftovers():
        warn(summary + tally.leftovers())


def _print(claim: Claim, name: str, as_json: bool) -> None:
    if as_json:
        print_records([claim])
        return
    place = ", ".join(filter(None, (name, place_text(claim))))
    retracted = " (retracted)" if claim.status == "retracted" else ""
    say(f"{claim.id}  {statement(claim, rounded=True)}{retracted}  [{place}]")
