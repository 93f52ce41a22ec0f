"""The environment variables that workers inherit."""

import os
from pathlib import Path

from kernelindex.rerun.harness.records import RunError

_SEARCH_PATHS = (
    "PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH",
    "TRITON_PTXAS_PATH", "TRITON_LIBCUDA_PATH",
)  # fmt: skip
TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "ROCM_HOME", "ROCM_PATH", "HIP_PATH", "CUTLASS_DIR")
_SETTINGS = (
    "CC", "CXX", "MAX_JOBS", "OMP_NUM_THREADS", "TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH",
    "CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
    "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "TRITON_INTERPRET",
    "PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF",
)  # fmt: skip


def inherited_variables() -> list[str]:
    """The names of those that are set here and are passed on."""
    return [name for name in (*_SEARCH_PATHS, *TOOLKIT_VARIABLES, *_SETTINGS) if name in os.environ]


def paths_in(variable: str) -> list[Path]:
    """A variable's paths, made absolute because workers start in another folder."""
    parts = os.environ.get(variable, "").split(os.pathsep)
    return [Path(part).absolute() for part in parts if part]


def scrubbed_environment(device: str) -> dict[str, str]:
    """Only the variables that compilers and GPU runtimes need, with one device left visible."""
    kept = {name: os.environ[name] for name in _SETTINGS if name in os.environ}
    for name in (*_SEARCH_PATHS, *TOOLKIT_VARIABLES):
        if paths := paths_in(name):
            kept[name] = os.pathsep.join(map(str, paths))
    kept.setdefault("PATH", os.defpath)
    # Thread pools spin while they wait, which disturbs whichever side is being timed.
    kept.setdefault("OMP_NUM_THREADS", "1")
    kept |= {"LANG": "C.UTF-8", "PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}

    # ROCm obeys either variable, so exactly one is passed on.
    selector = "HIP_VISIBLE_DEVICES" if "HIP_VISIBLE_DEVICES" in kept else "CUDA_VISIBLE_DEVICES"
    visible = kept.get(selector)
    kept.pop("CUDA_VISIBLE_DEVICES", None)
    index = int(device.partition(":")[2] or 0)
    if device == "cpu":
        kept[selector] = ""
    elif visible is None:
        kept[selector] = str(index)
    elif index < len(visible.split(",")):
        kept[selector] = visible.split(",")[index]
    else:
        raise RunError(f"There is no {device} among {selector}={visible}.")
    return kept
