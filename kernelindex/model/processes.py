"""Start a function of this package in a fresh interpreter, with a pipe to it.

`multiprocessing` would run the user's script again, and import from the current folder, which is
often a stranger's repository.
"""

import os
import signal
import subprocess
import sys
import threading
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

_HOME = str(Path(__file__).parents[2])
_START = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import _run; _run()"


def start(module: str, **environment: str) -> tuple["subprocess.Popen[bytes]", Connection]:
    """Call `serve(pipe)` of a module. The process gets SIGTERM when this one ends."""
    path = [str(entry) for entry in sys.path if Path(entry).is_absolute()]
    if _HOME not in path:
        path.insert(0, _HOME)
    flags = ["-P", "-E", f"-Xutf8={sys.flags.utf8_mode}", *["-s"] * sys.flags.no_user_site]
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, *flags, "-c", _START, module, str(theirs.fileno()), *path],
            stdin=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # Ctrl-C reaches only the parent, which stops each child once
            env=os.environ | environment,
        )
    return process, ours


def _run() -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    import_module(sys.argv[1]).serve(Connection(int(sys.argv[2])))


def _stop_with_parent() -> None:
    """Standard input closes when the parent ends, however it ends."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
