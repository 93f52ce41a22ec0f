"""A claim in plain words, the same on the site, in the terminal and in citations."""

from kernelindex.model.claim import Claim
from kernelindex.model.terms import Shape
from kernelindex.model.units import format_number

_BOUND_WORDS = {"up_to": "up to ", "at_least": "at least ", "about": "about "}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def figure_text(claim: Claim, *, rounded: bool = False) -> str:
    """The figure with its bound and unit: "up to 2.5x". `rounded` keeps four digits."""
    ends = [end for end in (claim.figure, claim.figure_high) if end is not None]
    shorten = rounded or claim.provenance.method == "derived"
    number = "–".join(format_number(end) if shorten else str(end) for end in ends)
    unit = claim.unit or ""
    if claim.metric == "rank":
        return f"rank {number}"
    gap = "" if unit in ("", "x", "×", "%") else " "
    return f"{_BOUND_WORDS.get(claim.bound, '')}{number}{gap}{unit}"


def hardware_text(claim: Claim) -> str | None:
    """ "8x H100 SXM", or the architecture where the source gives no more."""
    if claim.gpu is None:
        return claim.arch
    count = f"{claim.gpu_count}x" if claim.gpu_count and claim.gpu_count > 1 else None
    return " ".join(part for part in (count, claim.gpu, claim.gpu_variant) if part)


def shape_text(shape: Shape | None) -> str | None:
    """Axes with M, N and K first, in the order that people say them."""
    if not shape:
        return None
    axes = sorted(shape, key=lambda axis: "MNK".index(axis) if axis in ("M", "N", "K") else 3)
    return " ".join(f"{axis}={shape[axis]}" for axis in axes)


def setting_text(claim: Claim) -> str:
    """ "backward, bf16, M=4096": whichever of these the claim has."""
    parts = (claim.context.get("pass"), claim.dtype, shape_text(claim.shape))
    return ", ".join(str(part) for part in parts if part)


def place_text(claim: Claim) -> str | None:
    """ "line 12", "page 3" or a JSON pointer."""
    where = claim.provenance
    parts = (
        f"page {where.page}" if where.page else None,
        f"line {where.line}" if where.line else None,
        where.pointer,
    )
    return ", ".join(part for part in parts if part) or None


def unofficial_text(claim: Claim) -> str | None:
    """Why the version that states a claim is not its source's word. It names no branch."""
    if claim.provenance.uncommitted:
        return "uncommitted edit"
    return "not on the default branch" if claim.provenance.branch else None


def measure_text(claim: Claim) -> str:
    if claim.metric == "rank":
        return ""
    if claim.metric != "speedup" or claim.value is None or claim.value == claim.figure:
        return "compute rate" if claim.metric == "flops" else claim.metric
    # The figure alone does not give the direction of "30%" or "2x slower".
    return f"(a speed ratio of {format_number(claim.value)})"


def statement(claim: Claim, *, rounded: bool = False) -> str:
    """One sentence, without a full stop: subject, figure, baseline, hardware, dtype and shape."""
    words = [figure_text(claim, rounded=rounded), claim.statistic, measure_text(claim)]
    if claim.baseline:
        words.append(f"against {claim.baseline}")
    if hardware := hardware_text(claim):
        words.append(f"on {hardware}")
    if setting := setting_text(claim):
        words.append(f"({setting})")
    sentence = " ".join(word for word in words if word)
    return f"{claim.subject}: {sentence}" if claim.subject else sentence
