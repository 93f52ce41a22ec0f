"""The process that `parallel.py` starts. It reads one snapshot after another, and writes nothing.

Each message that it sends is a kind and a value. "snapshot" and "sibling" ask for an answer;
"note", "batch" and "end" are results. The value of "end" is None, or the exception that was raised.
"""

import gc
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from kernelindex.model import errors
from kernelindex.model.snapshot import Snapshot, no_sibling
from kernelindex.readers.registry import read, warn_of_broken_plugins
from kernelindex.store.batches import batches_of


def serve(pipe: Connection) -> None:
    gc.set_threshold(3_000_000)  # readers make many objects and few cycles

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
                pipe.send(("end", _portable(error)))
            gc.collect(0)


def _portable(error: Exception) -> Exception:
    """A plugin's own exception may not survive pickling. Its nearest ancestor of ours does."""
    ours = [kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__]
    return ours[0](str(error)) if ours else error
