import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx
import pytest

from kernelindex.index.index import Index
from kernelindex.store.database import APPLICATION_ID
from kernelindex.web import plugin
from tests.support import ROOT, ingest_version, run
from tests.web.sample import Visitor

OTHER_DATASETTE = """
import asyncio, sqlite3, sys
from datasette.app import Datasette
from datasette.plugins import pm
from kernelindex.web import plugin

if not pm.is_registered(plugin):
    pm.register(plugin)
sqlite3.connect(sys.argv[1]).executescript("create table t (a); insert into t values ('=1')")

async def main():
    client = Datasette([sys.argv[1]]).client
    assert "KernelIndex" not in (await client.get("/")).text
    assert (await client.get("/search")).status_code == 404
    assert (await client.get("/other/t.csv")).text.split()[1] == "1,=1"

asyncio.run(main())
print("loaded:", *sorted(name for name in sys.modules if name.startswith("kernelindex.")))
"""


@contextmanager
def serving(path, *options):
    """Gives a function that gets /search.json, under another host name if one is given."""
    command = [sys.executable, "-m", "kernelindex", "serve", "--port", "0", "--db", path, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield lambda host=None: client.get("/search.json", headers=host and {"host": host})
            server.send_signal(signal.SIGINT)
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()


def test_serve_makes_an_index_answers_and_stops_on_ctrl_c(tmp_path):
    path = tmp_path / "new" / "index.db"
    with serving(path) as search:
        with Index(path) as index:
            ingest_version(index.store, {"a": 1})
        assert search().json()["total"] == 1


def test_on_loopback_a_working_index_answers_only_to_its_own_names(index):
    own = ["localhost:8001", "LOCALHOST", "127.0.0.1", "[::1]:80", "a.localhost", "Lab.example:443"]
    others = ["other.example", "localhost.other.example", "127.0.0.1.other.example:8001"]
    with serving(index.store.path, "--allow-host", "lab.example") as search:
        assert {search(host).status_code for host in own} == {200}
        assert {search(host).status_code for host in others} == {400}


def test_a_published_copy_answers_to_the_name_that_a_proxy_gives(index, tmp_path):
    run("publish", tmp_path / "site", "--db", index.store.path)
    with serving(tmp_path / "site" / "kernelindex.db") as search:
        assert search("claims.example").status_code == 200


def test_a_busy_port_gets_one_clear_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("serve", "--port", port, "--db", tmp_path / "index.db")
    assert result.exit_code == 2
    assert f"Port {port} is in use" in result.stderr
    assert not (tmp_path / "index.db").exists()


@pytest.mark.parametrize("name", ["search.db", "claim.db", "my index?#%20.v2.db"])
def test_the_index_may_have_any_name(tmp_path, name):
    with Index(tmp_path / name) as index:
        ingest_version(index.store, {"a": 1})
    with closing(Visitor(tmp_path / name)) as site:
        tables = site.page("/search").find("a", string="Tables and SQL")["href"]
        assert len(site.json(f"{tables}/claims.json")["rows"]) == 1


def test_other_datasettes_are_left_alone(tmp_path):
    command = [sys.executable, "-c", OTHER_DATASETTE, tmp_path / "other.db"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "loaded: kernelindex.web kernelindex.web.plugin"


def test_the_plugin_knows_the_mark_of_an_index():
    assert plugin._INDEX_MARK == APPLICATION_ID
