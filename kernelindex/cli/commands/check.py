from collections import Counter
from itertools import chain
from pathlib import Path

import click

from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_records, say, warn
from kernelindex.index.check import Check, check
from kernelindex.index.index import Index
from kernelindex.model.wording import counted, figure_text, place_text, statement
from kernelindex.sources.items import Resolver

_CHANGED = 1
_CANNOT_TELL = 3


@click.command("check")
@click.argument("ids", metavar="[ID...]", nargs=-1)
@click.option("--query", help="Check every claim that this search finds.")
@click.option(
    "--exit-code",
    is_flag=True,
    help="Exit with 1 if a figure has changed or gone, or 3 if a source cannot be reached.",
)
@db_option
@json_option
def command(
    ids: tuple[str, ...], query: str | None, exit_code: bool, db: Path | None, as_json: bool
) -> None:
    """Find each figure again at its pinned source, and say whether the source has changed.

    With no id or query, every current claim is checked.
    """
    counts: Counter[str] = Counter()
    reasons: set[str | None] = set()
    with Index(db, note=warn) as index, Resolver(note=warn) as lookup:
        named = [index.show(claim_id) for claim_id in ids]
        found = index.search(query or "", sort="source") if query is not None or not ids else ()
        for result in check(index.store, chain(named, found), lookup):
            counts[result.today] += 1
            if result.pinned == "not_found":
                counts["not at their pin"] += 1
            if as_json:
                print_records([result])
            elif result.claim in named or _is_news(result):
                _describe(result)
            elif result.today == "unreachable" and result.reason not in reasons:
                reasons.add(result.reason)
                warn(f"{result.claim.provenance.document}: {result.reason}")
    total = counts.total() - counts["not at their pin"]
    details = ", ".join(f"{count:,} {word}" for word, count in counts.most_common())
    (warn if as_json else say)(f"Checked {counted(total, 'claim')}{details and ': '}{details}.")
    if exit_code and counts.keys() - {"unchanged"}:
        only_unreachable = counts.keys() <= {"unchanged", "unreachable"}
        raise SystemExit(_CANNOT_TELL if only_unreachable else _CHANGED)


def _is_news(result: Check) -> bool:
    return result.today in ("changed", "gone") or result.pinned == "not_found"


def _describe(result: Check) -> None:
    claim, now = result.claim, result.now
    where = claim.provenance
    say(f"{claim.id}  {statement(claim, rounded=True)}")
    if result.pinned == "unavailable":
        say("  pinned: not checked; the index holds no copy, and the source gave none")
    else:
        place = where.url or ", ".join(filter(None, (where.path, place_text(claim))))
        say(f"  pinned: {result.pinned.replace('_', ' ')} in the {result.pinned_in}, {place}")
    today: str = result.today
    if now and today == "changed" and not result.reason:
        today = f"changed to {figure_text(now, rounded=True)}"
    link = now and result.today != "unchanged" and (now.provenance.url or place_text(now))
    say(f"  today:  {today}." + "".join(f" {part}" for part in (result.reason, link) if part))
