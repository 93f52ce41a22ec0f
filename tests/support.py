"""Builders that tests in several folders use."""

import hashlib
import json
from pathlib import Path

from click.testing import CliRunner

from kernelindex.cli.main import cli
from kernelindex.index.index import Index
from kernelindex.model.assemble import assemble_claims
from kernelindex.model.figure import Figure, Series
from kernelindex.model.origin import Origin
from kernelindex.model.snapshot import Hints, Snapshot
from kernelindex.readers.registry import read

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
COMMIT = "a" * 40


def snapshot_of(data, path="results.csv", *, hints=None, siblings=None, **origin):
    """A file in the made-up repository example/kernels."""
    commit = origin.setdefault("commit", COMMIT)
    fields = {
        "document": f"github.com/example/kernels/{path}",
        "source": "example/kernels",
        "kind": "repository",
        "url": f"https://github.com/example/kernels/blob/{commit}/{path}",
        "repository": "https://github.com/example/kernels",
        "path": path,
        "license": "MIT",
    }
    return Snapshot(
        Origin(**{**fields, **origin}),
        data.encode() if isinstance(data, str) else data,
        Hints(**(hints or {})),
        (siblings or {}).get,
    )


def claims_in(data, path="results.csv", **options):
    """The claims that the readers find in a document."""
    snapshot = snapshot_of(data, path, **options)
    return list(assemble_claims(snapshot, read(snapshot)))


def series_of(**fields):
    defaults = {"metric": "latency", "unit": "ms", "method": "structured", "subject": "tiled"}
    return Series(**{**defaults, **fields})


def claim_of(figure=1.0, *, shape=None, bound="exact", path="results.csv", origin=None, **series):
    """One claim, built without a reader."""
    found = Figure(series_of(**series), "row", figure, shape, line=2, bound=bound)
    return next(assemble_claims(snapshot_of("", path, **(origin or {})), [found]))


def run(*arguments, **options):
    """Run the command line in this process; an unexpected exception fails the test."""
    arguments = [str(argument) for argument in arguments]
    return CliRunner().invoke(cli, arguments, catch_exceptions=False, **options)


def records(result):
    return [json.loads(line) for line in result.stdout.split("\n") if line]


def figures_of(series, numbers):
    """One figure for each {key: number}, on consecutive lines."""
    return [
        Figure(series, key, number, line=line)
        for line, (key, number) in enumerate(numbers.items(), start=1)
    ]


def ingest_version(store, numbers, *, commit=None, path="results.csv", series=None, **origin):
    """Store a version of a document that states these {key: number} figures."""
    data = json.dumps(numbers)
    commit = commit or hashlib.sha1(data.encode()).hexdigest()
    snapshot = snapshot_of(data, path, commit=commit, **origin)
    return store.ingest(snapshot, figures_of(series or series_of(), numbers))


class Session:
    """The command line on one index."""

    def __init__(self, db):
        self.db = db

    def __call__(self, *arguments):
        result = run(*arguments, "--db", self.db)
        assert result.exit_code == 0, result.stderr
        return result

    def found(self, query="", *options):
        return records(self("search", query, "--json", *options))

    def figures(self, query="status:current metric:latency", *options):
        return sorted(record["figure"] for record in self.found(query, *options))

    def send_to(self, other):
        self("export", "-o", self.db.with_suffix(".jsonl"), "--name", "Example Lab")
        return other("import", self.db.with_suffix(".jsonl"))

    def backdate(self):
        with Index(self.db) as index:
            index.store.connection.executescript(
                "UPDATE claim_rows SET added_at = 1772323200;"
                "UPDATE snapshots SET added_at = 1772323200, completed_at = 1772323200;"
                "UPDATE corrections SET made_at = '2026-03-01T00:00:00Z'"
            )
