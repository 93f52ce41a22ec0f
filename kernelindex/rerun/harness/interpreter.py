"""The workers' Python, and where it imports from."""

import json
import os
import subprocess
import sys
from pathlib import Path

from kernelindex.rerun.harness.environment import paths_in
from kernelindex.rerun.harness.records import RunError

_DESCRIBE = """
import glob, importlib.util, json, os, site, sys, sysconfig, urllib.parse

def hooked(info):
    "The packages of an editable install that an import hook finds, and sys.path does not."
    origin = json.load(open(os.path.join(info, "direct_url.json")))
    root = urllib.parse.unquote(urllib.parse.urlsplit(origin["url"]).path).rstrip("/") + "/"
    on_path = [p for p in path if os.path.basename(p) not in ("site-packages", "dist-packages")]
    if not origin["dir_info"]["editable"] or any((p + "/").startswith(root) for p in on_path):
        return []
    top_level = os.path.join(info, "top_level.txt")
    names = [os.path.basename(info).partition("-")[0]]
    names = open(top_level).read().split() if os.path.exists(top_level) else names
    specs = filter(None, map(importlib.util.find_spec, names))
    places = [p for spec in specs for p in spec.submodule_search_locations or [spec.origin]]
    return [p for p in places if p and p.startswith(root)] or [root]

path, editable = [p for p in sys.path if p], []
for folder in path:
    for record in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        try:
            editable += hooked(os.path.dirname(record))
        except (ImportError, KeyError, OSError, ValueError):
            pass
print(json.dumps({
    "executable": sys.executable, "prefixes": [sys.prefix, sys.base_prefix], "path": path,
    "editable": editable, "user_base": site.getuserbase(), "version": sys.version_info[:2],
    "tag": sys.implementation.cache_tag + "-" + sysconfig.get_platform(),
}))
"""


class Interpreter:
    """`python` is a path, or None for the one that is running."""

    def __init__(self, python: str | None) -> None:
        python = python or sys.executable
        search_path = os.pathsep.join(map(str, paths_in("PYTHONPATH")))
        try:
            finished = subprocess.run(
                [python, "-c", _DESCRIBE],
                cwd="/",  # or it would import from the current folder
                env={**os.environ, "PYTHONPATH": search_path},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=60,
                check=True,
            )
            facts = json.loads(finished.stdout.splitlines()[-1])
        except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
            raise RunError(f"{python} is not a working Python. Check --python.") from error
        if facts["version"] < [3, 10]:
            raise RunError(f"{python} is older than Python 3.10. Choose another with --python.")
        self.executable: str = facts["executable"]
        self.prefixes = [Path(prefix) for prefix in facts["prefixes"]]
        self.module_path = [Path(folder) for folder in facts["path"]]
        self.editable = [Path(place) for place in facts["editable"]]
        self.user_base: str = facts["user_base"]
        self.tag: str = facts["tag"]
