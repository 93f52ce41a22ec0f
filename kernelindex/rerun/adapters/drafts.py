"""Draft a recipe from what a claim states. What it leaves unstated is left for the user."""

import keyword
import re
from pathlib import Path
from typing import Literal

import tomli_w

from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.model.wording import statement
from kernelindex.rerun.adapters.claimed import claimed_from
from kernelindex.rerun.adapters.commands import pin_of
from kernelindex.rerun.adapters.library import FLOAT_DTYPES
from kernelindex.rerun.adapters.locations import shown_address

RecipeKind = Literal["pair", "command"]

_SUFFIXES: dict[RecipeKind, str] = {"pair": ".py", "command": ".toml"}
# For each operation: its axes, the inputs with their shapes, and the stock call.
_SKETCHES = {
    "gemm": (("M", "N", "K"), {"a": "M, K", "b": "K, N"}, "a @ b"),
    "attention": (
        ("batch", "heads", "seq_len", "head_dim"),
        dict.fromkeys("qkv", "batch, heads, seq_len, head_dim"),
        "torch.nn.functional.scaled_dot_product_attention(q, k, v)",
    ),
    "rmsnorm": (
        ("M", "N"),
        {"x": "M, N", "weight": "N"},
        "torch.nn.functional.rms_norm(x, weight.shape, weight)",
    ),
    "layernorm": (
        ("M", "N"),
        {"x": "M, N", "weight": "N", "bias": "N"},
        "torch.nn.functional.layer_norm(x, weight.shape, weight, bias)",
    ),
    "softmax": (("M", "N"), {"x": "M, N"}, "torch.softmax(x, -1)"),
}
_WORK = {
    "flops": ("FLOPS", "floating-point operations"),
    "bandwidth": ("BYTES", "bytes moved"),
    "throughput": ("ITEMS", "items"),
}


def write_draft(claim: Claim, file: Path) -> str:
    """The file's ending chooses the kind. A file that exists is never replaced."""
    kinds = [kind for kind, suffix in _SUFFIXES.items() if suffix == file.suffix]
    if not kinds:
        raise InputError(f"{file}: a recipe is a .py file (a pair) or a .toml file (a command).")
    text = draft_recipe(claim, kinds[0])
    try:
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Give --output another path.") from error
    return text


def draft_recipe(claim: Claim, kind: RecipeKind | None = None) -> str:
    claimed_from(claim)  # refuses a figure that no recipe could test
    # A repository that makes a claim usually has the benchmark behind it.
    kind = kind or ("command" if claim.provenance.repository else "pair")
    lines = _command_lines(claim) if kind == "command" else _pair_lines(claim)
    return "\n".join([*_header(claim, kind), "", *lines, ""])


def _comment(text: str) -> str:
    """A source's words must not be able to end the comment."""
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)


def _header(claim: Claim, kind: RecipeKind) -> list[str]:
    # Python obeys a "coding:" in the first two lines, so those hold none of the source's words.
    lines = [f"# A {kind} recipe for KernelIndex. Fill in each TODO, then run it with", "#"]
    lines.append(_comment(f"  kernelindex rerun {claim.id} --recipe recipe{_SUFFIXES[kind]}"))
    lines += ["#", _comment(f"Claim: {statement(claim, rounded=True)}")]
    # A pair recipe travels whole in bundles, comments included.
    if (
        source := shown_address(claim.provenance.url or "")
        or Path(claim.provenance.path or "").name
    ):
        lines.append(_comment(f"Source: {source}"))
    facts = {"GPU": claim.gpu or claim.arch, "dtype": claim.dtype, "shape": claim.shape}
    if claim.metric == "speedup":
        facts["baseline"] = claim.baseline
    if unstated := [name for name, fact in facts.items() if not fact]:
        lines.append(f"# The source does not state: {', '.join(unstated)}.")
    return lines


def _toml(key: str, value: object) -> str:
    """One `key = value` line. The draft is put together by lines, to keep its comments."""
    return tomli_w.dumps({key: value}).rstrip()


def _command_lines(claim: Claim) -> list[str]:
    repository, commit = pin_of(claim)
    shape = ", ".join(_toml(axis, size) for axis, size in (claim.shape or {}).items())
    stated = {"subject": claim.subject, "baseline": claim.baseline, "dtype": claim.dtype}
    return [
        _toml("repository", repository or "") + ("" if repository else "  # TODO"),
        _toml("commit", commit) if repository and commit else '# commit = "..."',
        "",
        "# Commands run in the checkout, with no network. `python` is the one --python names.",
        'setup = []  # such as ["make bench"]',
        'run = ""  # TODO: the benchmark, such as "python bench.py"',
        '# output = "results.csv"  # a file that it writes; by default, what it prints',
        '# packages = ["einops==0.8.1"]',
        "runs = 5",
        "",
        "# The output is read as `kernelindex extract` would, for the figure that fits the claim.",
        "# If several fit, set these to the names that the output uses.",
        "[figure]",
        *(_comment(_toml(name, value)) for name, value in stated.items() if value),
        *([_comment(f"shape = {{ {shape} }}")] if shape else []),
        "# For output that is no table, give a regular expression and the unit of its number.",
        "# pattern = 'result: ([0-9.]+)'",
        _comment(_toml("unit", claim.unit or "x")),
    ]


def _parameter(axis: str) -> str:
    name = re.sub(r"\W", "_", axis, flags=re.ASCII)
    is_usable = name.isidentifier() and not keyword.iskeyword(name)
    return name if is_usable and name not in ("device", "torch", "DTYPE") else f"size_{name}"


def _pair_lines(claim: Claim) -> list[str]:
    axes, inputs, stock = _SKETCHES.get(claim.operation or "", ((), {}, None))
    stated = {_parameter(axis): size for axis, size in (claim.shape or {}).items()}
    sizes = {**dict.fromkeys(axes), **stated}
    dtype = FLOAT_DTYPES.get(claim.dtype or "")
    stated_pass = claim.context.get("pass")
    has_gradients = stated_pass in ("backward", "full")
    lines = [
        "import torch",
        "",
        f"WORKLOADS = [{sizes!r}]" + ("  # TODO: the sizes" if None in sizes.values() else ""),
        f"DTYPE = torch.{dtype}" if dtype else "DTYPE = None  # TODO: such as torch.bfloat16",
        *([f'PASSES = "{stated_pass}"'] if has_gradients else []),
        *_work_lines(claim),
        "",
        "",
        f"def make_inputs({', '.join(['device', *sizes])}):",
    ]
    options = "device=device, dtype=DTYPE" + (", requires_grad=True" if has_gradients else "")
    if inputs:
        lines += [f"    {name} = torch.randn({axes}, {options})" for name, axes in inputs.items()]
        lines.append(f"    return ({', '.join(inputs)}{',' * (len(inputs) == 1)})")
    else:
        lines.append('    raise NotImplementedError("TODO: return a tuple of random inputs")')
    signature = ", ".join(inputs) or "*inputs"
    lines += ["", "", f"def baseline({signature}):"]
    if claim.metric == "speedup":
        # A stock call in its place would test some other claim.
        lines += _to_fill_in("baseline", claim.baseline or "what the claim compares with")
        if stock:
            lines += ["", "", f"def stronger_pytorch({signature}):", f"    return {stock}"]
    else:
        lines += [f"    return {stock}"] if stock else _to_fill_in("baseline", "the right answer")
    return [
        *lines,
        *("", "", f"def candidate({signature}):"),
        *_to_fill_in("candidate", claim.subject or "the code that the claim is about"),
    ]


def _to_fill_in(function: str, what: str) -> list[str]:
    return [
        f"    {_comment(f'TODO: {what}')}",
        f'    raise NotImplementedError("the recipe\'s {function} is still to be written")',
    ]


def _work_lines(claim: Claim) -> list[str]:
    if claim.metric not in _WORK:
        return []
    (name, what), shape = _WORK[claim.metric], claim.shape or {}
    if (claim.metric, claim.operation) == ("flops", "gemm") and shape.keys() == {"M", "N", "K"}:
        return [f"{name} = {2 * shape['M'] * shape['N'] * shape['K']}  # 2 M N K"]
    return [f"{name} = None  # TODO: the {what} of one call, counted as the source does"]
