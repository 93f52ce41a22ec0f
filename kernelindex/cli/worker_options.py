"""Options that say where and how workers run."""

import shutil
from pathlib import Path

import click

from kernelindex.rerun.harness.options import DEVICE_PATTERN

_LARGEST_LIMIT = 1e7


def positive(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= _LARGEST_LIMIT:
        raise click.BadParameter(f"give a number above 0, and at most {_LARGEST_LIMIT:,.0f}.")
    return value


def _device(context: click.Context, option: click.Parameter, value: str) -> str:
    device = f"cuda:{value}" if value.isdigit() else value.lower()
    if not DEVICE_PATTERN.fullmatch(device):
        raise click.BadParameter("give auto, cpu, cuda or cuda:N. ROCm devices are cuda too.")
    return device


def _python(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    # The folder comes first: an environment is often named env, and so is a program.
    found = shutil.which(str(Path(value) / "bin" / "python")) or shutil.which(value)
    if found is None:
        raise click.BadParameter(f"{value} is neither a Python interpreter nor an environment.")
    # Following the link would lead out of a virtual environment.
    return str(Path(found).absolute())


device_option = click.option(
    "--device",
    default="auto",
    callback=_device,
    help="cpu, cuda or cuda:N, on ROCm too. Default: the first GPU, or else the CPU.",
)
python_option = click.option(
    "--python",
    metavar="PATH",
    callback=_python,
    help="The interpreter or environment that has your torch. Default: this one.",
)
sandbox_option = click.option(
    "--no-sandbox",
    is_flag=True,
    help="Let the code reach your files and the network. Needed where no sandbox works.",
)
allow_read_option = click.option(
    "--allow-read",
    multiple=True,
    type=click.Path(exists=True),
    callback=lambda context, option, paths: tuple(str(Path(path).absolute()) for path in paths),
    help="Let the sandboxed code read this file or folder too. May be repeated.",
)
