"""What may leave the machine in a bundle. Whatever is not named here stays."""

import hashlib
import json
import os
import shutil
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path

from kernelindex.rerun import packages
from kernelindex.rerun.addresses import shown_address
from kernelindex.rerun.case import Case, Command
from kernelindex.rerun.harness.allowlist import recorded_files
from kernelindex.rerun.harness.bench import Progress
from kernelindex.rerun.harness.options import Options
from kernelindex.rerun.harness.plan import code_rows, labelled
from kernelindex.rerun.harness.portable import CASE_FILE, SOURCES_FOLDER
from kernelindex.rerun.harness.workshop import copy_harness, write_files
from kernelindex.rerun.run import check_out

# The code, and what is needed to run, check and judge it.
CASE_FIELDS = (
    "title", "kind", "claimed", "files", "inputs", "candidate", "baseline", "reference", "stronger",
    "workloads", "aggregate", "passes", "autograd", "in_place", "outputs", "zeroed_outputs",
    "vary_inputs", "tolerance", "other_answers", "protocol", "packages", "environment",
    "cpu_environment", "needs_gpu", "differences", "reference_only",
)  # fmt: skip
_COMMAND_FIELDS = ("run", "setup", "commit", "output", "figure", "runs")
_OPTION_FIELDS = ("timeout", "memory_bytes", "compile")
_RECIPE_KINDS = ("pair", "command")
_SHOWN_LINES = 200

_LAUNCHER = '''"""Measure this bundle's claim. See README.txt."""

import os
import sys
from pathlib import Path

if sys.version_info < (3, 10):
    sys.exit("This needs Python 3.10 or later.")
if sys.getfilesystemencoding() != "utf-8":  # the case's files may have any name
    os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.argv])
sys.dont_write_bytecode = True  # bytecode holds this folder's path, and the folder may travel on
sys.path.insert(0, str(Path(__file__).resolve().parent))

from kernelindex.rerun.harness.portable import main

sys.exit(main(Path(sys.path[0])))
'''

_README = """A KernelIndex rerun of: {title}

This folder needs Python 3.10 or later with torch, and no network.

    python run.py               shows what will run, asks, and writes result.json
    python run.py --self-test   runs the harness's own GPU tests
    python run.py --help        lists the options

The code under test is in case/, and in checkout/ and packages/ where they exist.
For the verdict, take result.json back and run: kernelindex import result.json
"""


def bundled_case(case: Case) -> Case:
    """The case as it travels. Its code is in the bundle, so it needs no path and no address."""
    command = case.command
    origins = [f"{SOURCES_FOLDER}/ in the bundle"] if case.files else []
    if command:
        kept = {name: getattr(command, name) for name in _COMMAND_FIELDS}
        if command.repository:
            origins.append("checkout/ in the bundle")
            # Enough to tell the results of two repositories apart.
            address = os.fsencode(shown_address(command.repository))
            kept["repository"] = f"sha256:{hashlib.sha256(address).hexdigest()[:8]}"
        command = Command(**kept)
    return Case(
        **{name: getattr(case, name) for name in CASE_FIELDS},
        origins=tuple(origins) or ("the bundle's commands",),
        command=command,
        data_files=dict.fromkeys(case.data_files, ""),
    )


def contents_text(case: Case) -> str:
    """What a bundle of this case would hold, with a recipe's own code written out."""
    lines = []
    for name, text in case.files.items() if case.kind in _RECIPE_KINDS else ():
        code = text.splitlines()
        if len(code) > _SHOWN_LINES:
            code[_SHOWN_LINES:] = [f"(and {len(code) - _SHOWN_LINES:,} more lines)"]
        lines += [f"{name}:", *(f"  {line}".rstrip() for line in code), ""]
    command, checkout = case.command, None
    if command and command.repository:
        commit = command.commit or "its newest commit"
        checkout = f"every file of the repository at {commit}, without its address or history"
    rows = [
        ("Claim", case.claimed.statement),
        *code_rows(bundled_case(case), most_files=None),
        ("Figure", json.dumps(command.figure) if command else None),
        ("Checkout", checkout),
        ("Also", "KernelIndex's harness, and the settings that it measures with"),
    ]
    return "\n".join([*lines, f"The bundle of {case.title} holds", *labelled(rows)])


def write_contents(folder: Path, case: Case, options: Options, progress: Progress) -> None:
    copy_harness(folder)
    write_files(case, folder / SOURCES_FOLDER)
    for installed in packages.install(case.packages, options, progress):
        _copy_package(installed, folder / "packages" / installed.name)
    if checkout := check_out(case, folder / "checkout", progress):
        shutil.rmtree(checkout / ".git")
    # NVML's bindings are one file, which carries its own licence.
    if (nvml := find_spec("pynvml")) and nvml.origin and nvml.origin.endswith("pynvml.py"):
        shutil.copy(nvml.origin, folder)
    outline = replace(bundled_case(case), files=dict.fromkeys(case.files, ""))
    kept = {name: getattr(options, name) for name in _OPTION_FIELDS}
    stored = json.dumps({"case": asdict(outline), "options": kept}, indent=2)
    (folder / CASE_FILE).write_text(stored + "\n", encoding="utf-8")
    (folder / "run.py").write_text(_LAUNCHER, encoding="utf-8")
    (folder / "README.txt").write_text(_README.format(title=case.title), encoding="utf-8")


def _copy_package(installed: Path, target: Path) -> None:
    """Only the wheel's own files. What pip adds names this machine's folders and addresses."""
    for recorded in recorded_files(installed):
        # Scripts and data are recorded from where they lay before pip moved them here.
        name = Path(*(part for part in Path(recorded).parts if part not in ("/", "..")))
        source = installed / name
        if not source.is_file() or name.name == "direct_url.json":
            continue
        if name.parts[0] == "bin":
            with source.open("rb") as program:
                if program.read(2) == b"#!":
                    continue
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target / name)
