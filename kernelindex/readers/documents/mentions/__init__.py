"""What one piece of text says about GPU, dtype, shape, operation and baseline."""

import re
from functools import lru_cache
from typing import Any

from kernelindex.model.dtypes import find_dtypes
from kernelindex.model.operations import operation_of
from kernelindex.readers.lexicon.baselines import baselines_in
from kernelindex.readers.lexicon.hardware import hardware_stated
from kernelindex.readers.lexicon.shapes import shape_in

# A paragraph may be any length, but what describes a figure or table is short.
_MAX_DESCRIPTION = 4000
# "topk=8" is a setting, and "activation checkpointing" is no activation function.
_INCIDENTAL = re.compile(
    r"(?i)\b\w{1,20}=|\bactivations?[ -](?:aware|checkpoint|quant|memory|recomput|spars|and)"
)


@lru_cache(maxsize=1024)
def stated_in(text: str) -> dict[str, Any]:
    """The fields that a text speaks of. One that it leaves open between two values is None.

    What is said of a baseline ("faster than FP16 on an A100") is not said of the subject.
    Callers share the result and must not change it.
    """
    text = text[-_MAX_DESCRIPTION:]
    baselines = baselines_in(text)
    for baseline in baselines:
        text = baseline.blanked_in(text)
    stated = hardware_stated(text)
    if names := {baseline.name for baseline in baselines}:
        stated["baseline"] = names.pop() if len(names) == 1 else None
    if dtypes := set(find_dtypes(text)):
        stated["dtype"] = dtypes.pop() if len(dtypes) == 1 else None
    if operation := operation_of(_INCIDENTAL.sub(" ", text)):
        stated["operation"] = operation
    if shape := shape_in(text, operation):
        stated["shape"] = shape
    return stated
