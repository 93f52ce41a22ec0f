import json
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from kernelindex.cli.batch import Request, rerun_query
from kernelindex.cli.options import db_option, json_option
from kernelindex.cli.output import print_records, say, warn
from kernelindex.cli.worker_options import (
    allow_read_option,
    device_option,
    positive,
    python_option,
    sandbox_option,
)
from kernelindex.index.indexing import open_store
from kernelindex.model.claim import without_folder
from kernelindex.model.errors import InputError
from kernelindex.rerun.adapters.drafts import draft_recipe, write_draft
from kernelindex.rerun.bundle import write_bundle
from kernelindex.rerun.bundle_contents import contents_text
from kernelindex.rerun.harness.options import Options
from kernelindex.rerun.harness.plan import plan_text
from kernelindex.rerun.harness.sandbox import refusal
from kernelindex.rerun.jobs import Job, entry_job, job_for, local_job, store_rerun
from kernelindex.rerun.report import report_text
from kernelindex.rerun.result import Rerun, exit_status
from kernelindex.rerun.run import run_case
from kernelindex.store import Store

_INTERRUPTED = 130
# Options that mean nothing without one of some others, and those that exclude others.
_NEEDS = {
    "--solution": ("ID", "--entry"),
    "--output": ("--init",),
    "--init": ("ID",),
    "--limit": ("--query",),
    "--ray": ("--query",),
    "--again": ("--query",),
}
_EXCLUDES = {
    "--query": ("ID", "--recipe", "--solution", "--claimed", "--bundle"),
    "--recipe": ("--entry", "--solution"),
    "--init": ("--recipe", "--entry", "--solution", "--bundle"),
}


@click.command("rerun")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--recipe",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A pair (.py) or command (.toml) recipe. With an id, it is stored with that claim.",
)
@click.option("--claimed", metavar="FIGURE", help="With no id: what to test, as 2x or 150us.")
@click.option(
    "--entry",
    type=click.Path(exists=True, path_type=Path),
    help="A benchmark suite's problem or clone, in place of the claim's pinned source.",
)
@click.option(
    "--solution",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A solution, a ModelNew or a submission for the problem.",
)
@click.option(
    "--init", is_flag=True, help="Run nothing; draft a recipe from what the claim states."
)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="With --init: a new .py (pair) or .toml (command) file. Default: standard output.",
)
@click.option("--query", help="Rerun what a search finds, on every GPU. Run it again to resume.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="With --query: the first N.")
@click.option("--ray", metavar="ADDRESS", help="With --query: run on this Ray cluster.")
@click.option("--again", is_flag=True, help="With --query: start anew instead of resuming.")
@device_option
@python_option
@click.option(
    "--timeout",
    type=float,
    callback=positive,
    default=Options.timeout,
    metavar="SECONDS",
    help=f"For each claim. Default: {Options.timeout:g}.",
)
@click.option(
    "--memory",
    type=float,
    callback=positive,
    metavar="GB",
    help="Host memory for the workers. Default: 80% of it.",
)
@click.option(
    "--compile/--no-compile",
    "compile_",
    default=None,
    help="Also time the baseline under torch.compile. Default: on a GPU.",
)
@sandbox_option
@allow_read_option
@click.option("--yes", "-y", is_flag=True, help="Run without asking.")
@click.option("--dry-run", is_flag=True, help="Show what would run, and stop.")
@click.option(
    "--bundle",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Run nothing; write a folder that runs on a machine with only torch.",
)
@json_option
@db_option
def command(
    ids: tuple[str, ...],
    recipe: Path | None,
    claimed: str | None,
    entry: Path | None,
    solution: Path | None,
    init: bool,
    output: Path | None,
    query: str | None,
    limit: int | None,
    ray: str | None,
    again: bool,
    device: str,
    python: str | None,
    timeout: float,
    memory: float | None,
    compile_: bool | None,
    no_sandbox: bool,
    allow_read: tuple[str, ...],
    yes: bool,
    dry_run: bool,
    bundle: Path | None,
    as_json: bool,
    db: Path | None,
) -> None:
    """Run a claim's code on this machine, and give a verdict.

    Exits with 0 if it is reproduced, 1 if it is not or is invalid, and 3 if that is undecided.
    """
    _check_usage(click.get_current_context().params)
    if init:
        _draft(ids, output, db)
        return
    memory_bytes = round(memory * 1e9) if memory else None
    options = Options(
        device, python, timeout, memory_bytes, not no_sandbox, compile_, readable=allow_read
    )
    if query is not None:
        request = Request(query, limit, entry, ray, again, dry_run)
        agree = partial(_show_batch, as_json=as_json) if dry_run else partial(_consent, yes=yes)
        with open_store(db, note=warn) as store, _interruptible():
            results = rerun_query(store, request, options, agree, partial(_report, as_json=as_json))
        sys.exit(exit_status(results))
    local = [local_job(recipe, claimed)] if recipe and not ids else []
    local += [entry_job(entry, solution, claimed)] if entry and not ids else []

    with open_store(db, note=warn) as store, _interruptible():
        claims = {c.id: without_folder(c) if bundle else c for c in map(store.claim, ids)}
        for_claim = partial(job_for, store, recipe=recipe, entry=entry, solution=solution)
        planned = [*local, *map(for_claim, claims.values())]
        jobs = [job for job in planned if isinstance(job, Job)]
        if jobs and not (dry_run or bundle):
            _consent_to_jobs(jobs, options, yes)
        reruns = []
        for job in planned:
            if isinstance(job, Rerun):
                reruns.append(_report(job, as_json))
            elif dry_run:
                text = contents_text(job.case) if bundle else plan_text(job.case, options)
                _show_plan(job, text, as_json)
            elif bundle:
                folder = bundle / str(job.case.claimed.claim_id) if len(planned) > 1 else bundle
                _bundle(store, job, folder, options)
            else:
                reruns.append(_run(store, job, options, as_json))
    sys.exit(exit_status(reruns))


def _check_usage(parameters: dict[str, object]) -> None:
    given = {
        "ID" if name == "ids" else f"--{name}"
        for name, value in parameters.items()
        if value not in (None, False, ())
    }
    for option in sorted(given):
        if option in _NEEDS and given.isdisjoint(_NEEDS[option]):
            raise click.UsageError(f"{option} needs {' or '.join(_NEEDS[option])}.")
        if clashing := given.intersection(_EXCLUDES.get(option, ())):
            raise click.UsageError(f"{option} cannot be given with {min(clashing)}.")
    if given.isdisjoint(("ID", "--recipe", "--entry", "--query")):
        raise click.UsageError("Give a claim's id, or --recipe FILE, --entry PATH or --query.")
    if {"ID", "--claimed"} <= given:
        raise click.UsageError("A claim has its own figure. Give --claimed only without an id.")


def _draft(ids: tuple[str, ...], output: Path | None, db: Path | None) -> None:
    if len(ids) > 1:
        raise click.UsageError("--init drafts one recipe. Give one id.")
    with open_store(db, note=warn) as store:
        claim = store.claim(ids[0])
    if output is None:
        say(draft_recipe(claim).rstrip())
        return
    write_draft(claim, output)
    warn(f"Wrote {output}. Fill it in, then run `kernelindex rerun {claim.id} --recipe {output}`.")


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C and `kill` both unwind, which ends the workers. Neither may exit like a verdict."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        yield
    except (KeyboardInterrupt, click.Abort):
        warn("\nInterrupted. No worker is left running.")
        sys.exit(_INTERRUPTED)
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)


def _consent_to_jobs(jobs: list[Job], options: Options, yes: bool) -> None:
    if refused := refusal((job.case for job in jobs), options):
        raise InputError(refused)
    _consent("\n\n".join(plan_text(job.case, options) for job in jobs), yes)


def _consent(plan: str, yes: bool) -> bool:
    """Raises unless the user agrees."""
    warn(plan + "\n")
    if yes:
        return True
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError("Nothing was run, since there is no terminal to ask on. Give --yes.")
    if not click.confirm("Run this code?", err=True):
        raise InputError("Nothing was run.")
    return True


def _show_batch(plan: str, as_json: bool) -> bool:
    say(json.dumps({"plan": plan}) if as_json else plan)
    return False


def _show_plan(job: Job, text: str, as_json: bool) -> None:
    if as_json:
        plan = {"claim_id": job.case.claimed.claim_id, "plan": text, "case": asdict(job.case)}
        click.echo(json.dumps(plan))
    else:
        say(text + "\n")


def _bundle(store: Store, job: Job, folder: Path, options: Options) -> None:
    warn(contents_text(job.case) + "\n")
    write_bundle(store, job.case, folder, options, warn)
    job.keep_recipe(store)
    warn(f"Wrote {folder}. Copy it to the GPU machine and run `python run.py` in it.")


def _run(store: Store, job: Job, options: Options, as_json: bool) -> Rerun:
    start = time.monotonic()
    rerun = run_case(
        job.case, options, lambda step: warn(f"[{time.monotonic() - start:4.0f} s] {step}")
    )
    # Reported first, so that an index that cannot be written does not cost the result.
    _report(rerun, as_json)
    with store.writing():
        job.keep_recipe(store)
        store_rerun(store, rerun)
    return rerun


def _report(rerun: Rerun, as_json: bool) -> Rerun:
    if as_json:
        print_records([rerun])
        sys.stdout.flush()
    else:
        say(report_text(rerun) + "\n")
    return rerun
