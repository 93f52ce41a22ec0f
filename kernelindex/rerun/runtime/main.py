"""A bundle's command line. It runs where KernelIndex is not installed."""

import argparse
import json
import os
import secrets
import signal
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

from kernelindex.rerun.runtime.case import Case
from kernelindex.rerun.runtime.estimate import SampleSet
from kernelindex.rerun.runtime.harness.measure import measure
from kernelindex.rerun.runtime.plan import plan_text
from kernelindex.rerun.runtime.records import DEVICE_PATTERN, Measurement, Options
from kernelindex.rerun.runtime.sandbox import refusal
from kernelindex.rerun.runtime.selftest import run_self_test
from kernelindex.rerun.runtime.timing_checks import check_timings

RESULT_FORMAT = "kernelindex-rerun-result/1"
CASE_FILE = "case.json"
SOURCES_FOLDER = "case"


def _show(text: str) -> None:
    print("".join(c if c.isprintable() or c == "\n" else "?" for c in text), file=sys.stderr)


def _parse_arguments(folder: Path, options: Options) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measure this bundle's claim on this machine.")
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--timeout", type=float, default=options.timeout, metavar="SECONDS")
    parser.add_argument("--output", type=Path, default=folder / "result.json", metavar="FILE")
    parser.add_argument("--no-sandbox", action="store_true", help="let the code reach your files")
    parser.add_argument(
        "--allow-read",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="let the sandboxed code read this file or folder too",
    )
    parser.add_argument("--yes", action="store_true", help="run without asking")
    parser.add_argument("--self-test", action="store_true", help="test the harness on this GPU")
    arguments = parser.parse_args()
    if not DEVICE_PATTERN.fullmatch(arguments.device):
        parser.error("--device is auto, cpu, cuda or cuda:N")
    for path in arguments.allow_read:
        if not os.access(path, os.R_OK):
            parser.error(f"--allow-read {path} cannot be read; check the path")
    if not (arguments.self_test or os.access(arguments.output.parent, os.W_OK)):
        parser.error(f"{arguments.output} cannot be written; choose another file with --output")
    return arguments


def _load(folder: Path) -> tuple[Case, Options]:
    """The sources are read from their own files, so that what was reviewed is what runs."""
    stored = json.loads((folder / CASE_FILE).read_text(encoding="utf-8"))
    case, sources = Case.from_dict(stored["case"]), folder / SOURCES_FOLDER
    files = {name: (sources / name).read_bytes().decode() for name in case.files}
    data_files = {name: str(sources / name) for name in case.data_files}
    case = replace(case, files=files, data_files=data_files, trusted=False)
    return case, Options(**stored["options"])


def _has_consent() -> bool:
    if not sys.stdin.isatty():
        _show("There is no terminal to ask on. Give --yes to run it.")
        return False
    try:
        return input("Run this code? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _summary(case: Case, measurement: Measurement) -> str:
    lines = [measurement.failure] if measurement.failure else []
    checks = list(measurement.checks)
    if not (lines or measurement.invalid) and (figure := SampleSet(case, measurement).figure()):
        lines.append(f"Measured {figure.text(case.claimed.metric)}.")
        checks += check_timings(case, measurement)
    lines += [f"{check.status}: {check.detail}" for check in checks if check.status != "passed"]
    return "\n".join(lines)


def main(folder: Path) -> int:
    """Exits with 0 once a measurement is written, and with 3 if that records a failure."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    case, options = _load(folder)
    arguments = _parse_arguments(folder, options)
    options = replace(
        options,
        device=arguments.device,
        timeout=arguments.timeout,
        sandbox=not arguments.no_sandbox,
        readable=tuple(str(path.absolute()) for path in arguments.allow_read),
    )
    try:
        if arguments.self_test:
            return run_self_test(options, _show)
        if refused := refusal([case], options):
            _show(refused)
            return 2
        _show(plan_text(case, options))
        if not (arguments.yes or _has_consent()):
            return 2
        checkout = folder / "checkout"
        packages = sorted((folder / "packages").glob("*"))
        measurement = measure(
            case, options, _show, packages, checkout if checkout.is_dir() else None
        )
    except KeyboardInterrupt:
        _show("Interrupted.")
        return 130
    result = {
        "format": RESULT_FORMAT,
        "uid": secrets.token_hex(8),
        "finished_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "case": asdict(replace(case, data_files=dict.fromkeys(case.data_files, ""))),
        "measurement": asdict(measurement),
    }
    arguments.output.write_text(json.dumps(result) + "\n", encoding="utf-8")
    _show(_summary(case, measurement))
    _show(f"For the verdict, take it back and run: kernelindex import {arguments.output.name}")
    return 3 if measurement.failure else 0
