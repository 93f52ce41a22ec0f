"""The process that `parallel.py` starts. It reads one snapshot after another, and writes nothing.

Each message that it sends is a kind and a value. "snapshot" and "sibling" ask for an answer;
"note", "batch" and "end" are results. The value of "end" is None, or the exception that was raised.
"""

import gc
import os
import threading
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from kernelindex.model.snapshot import Snapshot, no_sibling
from kernelindex.readers.registry import read, warn_of_broken_plugins
from kernelindex.store.batches import batches_of


def serve(descriptor: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.set_threshold(3_000_000)  # readers make many objects and few cycles
    pipe = Connection(descriptor)

    def ask(kind: str, name: str | None = None) -> Any:
        pipe.send((kind, name))
        if isinstance(answer := pipe.recv(), Exception):
            raise answer
        return answer

    warn_of_broken_plugins(lambda warning: None)  # the parent does, once
    with suppress(EOFError, ConnectionError):
        while True:
            origin, data, hints, has_siblings = ask("snapshot")
            sibling = partial(ask, "sibling") if has_siblings else no_sibling
            snapshot = Snapshot(origin, data, hints, sibling)
            try:
                figures = read(snapshot, lambda message: pipe.send(("note", message)))
                for batch in batches_of(snapshot.origin, figures):
                    pipe.send(("batch", batch))
                pipe.send(("end", None))
            except Exception as error:  # noqa: BLE001 - it is raised in the parent
                pipe.send(("end", error))
            gc.collect(0)


def _exit_with_parent() -> None:
    """Standard input closes when the parent ends, however it ends."""
    os.read(0, 1)
    os._exit(1)
