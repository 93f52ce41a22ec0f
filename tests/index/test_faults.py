"""Real processes, killed or out of room at each stage of a job."""

import hashlib
import json
import resource
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing

import pytest

from kernelindex.index.index import Index
from tests.support import run

FILES, ROWS = 3, 40
# Runs the command line, and kills itself just before its Nth SQL statement.
DYING = """
import os, signal, sqlite3, sys
from kernelindex.cli.main import main

left, connect = int(sys.argv.pop(1)), sqlite3.connect
def count(statement):
    global left
    left -= 1
    if left == 0:
        os.kill(os.getpid(), signal.SIGKILL)
def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(count)
    return connection
sqlite3.connect = traced
try:
    main()
finally:
    print(-left)
"""


def write_results(folder, rows=ROWS):
    folder.mkdir()
    manifest = []
    for number in range(FILES):
        text = "implementation,operation,gpu,dtype,M,N,latency_ms\n" + "".join(
            f"tiled,softmax,H100,bf16,{row + 1},64,{number + 1}.{row}\n" for row in range(rows)
        )
        (folder / f"{number}.csv").write_text(text)
        path, commit = f"{number}.csv", "a" * 40
        manifest.append(
            {
                **{"file": path, "path": path, "repo": "example/kernels", "commit": commit},
                "url": f"https://github.com/example/kernels/blob/{commit}/{path}",
                "sha256": hashlib.sha256(text.encode()).hexdigest(),
                "license": "MIT",
            }
        )
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def command_for(job, tmp_path, rows=ROWS):
    folder = write_results(tmp_path / "results", rows)
    if job == "import":
        run("ingest", folder, "--db", tmp_path / "source.db")
        run("export", "-o", tmp_path / "claims.jsonl", "--db", tmp_path / "source.db")
        return ["import", str(tmp_path / "claims.jsonl")]
    return ["sync", "--from", str(folder)] if job == "sync" else ["ingest", str(folder)]


def die_at(statement, command, db):
    arguments = [sys.executable, "-c", DYING, str(statement), *command, "--db", str(db)]
    return subprocess.run(arguments, capture_output=True, text=True, check=False)


def contents(db):
    """What a search finds, once the file has passed SQLite's own checks."""
    with closing(sqlite3.connect(db)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
    with Index(db) as index:
        claims = list(index.search())
        assert index.store.connection.execute("SELECT count(*) FROM claims").fetchone() == (
            len(claims),
        )
    return {(c.provenance.document, c.id, c.status, *c.flags, c.rerunnable) for c in claims}


def assert_sound_and_completable(command, db, whole):
    assert set(Counter(claim[0] for claim in contents(db)).values()) <= {len(whole) // FILES}
    assert run(*command, "--db", db).exit_code == 0
    assert contents(db) == whole


def kill_throughout(job, tmp_path, moments):
    """The first statements are the migration's, and the last are the audit's."""
    command = command_for(job, tmp_path)
    statements = int(die_at(0, command, tmp_path / "whole.db").stdout.split()[-1])
    whole = contents(tmp_path / "whole.db")
    assert len(whole) == FILES * ROWS
    for moment in range(moments):
        statement = 20 + (statements - 20) * moment // (moments - 1)
        db = tmp_path / f"killed-{moment}.db"
        assert die_at(statement, command, db).returncode == -signal.SIGKILL
        assert_sound_and_completable(command, db, whole)


@pytest.mark.parametrize("job", ["ingest", "sync", "import"])
def test_a_killed_job_leaves_whole_documents_and_completes_when_run_again(job, tmp_path):
    kill_throughout(job, tmp_path, moments=5)


@pytest.mark.parametrize("job", ["ingest", "sync", "import"])
def test_a_job_that_runs_out_of_room_says_so_and_loses_nothing(job, tmp_path):
    command, db = command_for(job, tmp_path, rows=1500), tmp_path / "full.db"
    run(*command, "--db", tmp_path / "whole.db")
    failed = subprocess.run(
        [sys.executable, "-m", "kernelindex", *command, "--db", db],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (failed.returncode, "Traceback" in failed.stderr) == (2, False), failed.stderr
    assert "Free some disk space" in failed.stderr
    assert_sound_and_completable(command, db, contents(tmp_path / "whole.db"))


def test_writers_that_start_together_on_a_new_index_all_succeed(tmp_path):
    folder, db = write_results(tmp_path / "results"), tmp_path / "index.db"
    writers = [
        subprocess.Popen([sys.executable, "-m", "kernelindex", "ingest", file, "--db", db])
        for file in folder.glob("*.csv")
    ]
    assert [writer.wait() for writer in writers] == [0] * FILES
    assert len(contents(db)) == FILES * ROWS
