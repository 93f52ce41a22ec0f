"""Citations of claims, written as a stream in six formats."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from kernelindex.cite import latex, plain
from kernelindex.cite.citation import Citation, citation_key
from kernelindex.model.claim import Claim
from kernelindex.model.errors import InputError
from kernelindex.model.origin import Work

__all__ = ["FORMATS", "Format", "citation_key", "render"]


@dataclass(frozen=True)
class Format:
    media_type: str
    extension: str  # without the dot
    label: str
    write: Callable[[Iterable[Citation]], Iterator[str]]


FORMATS = {
    "bibtex": Format("application/x-bibtex", "bib", "BibTeX", latex.write_bibtex),
    "biblatex": Format("application/x-bibtex", "bib", "BibLaTeX", latex.write_biblatex),
    "csl-json": Format(
        "application/vnd.citationstyles.csl+json", "json", "CSL-JSON", plain.write_csl_json
    ),
    "ris": Format("application/x-research-info-systems", "ris", "RIS", plain.write_ris),
    "markdown": Format("text/markdown", "md", "Markdown", plain.write_markdown),
    "latex-table": Format("application/x-tex", "tex", "LaTeX table", latex.write_table),
}


def render(format: str, items: Iterable[tuple[Claim, Work | None]]) -> Iterator[str]:
    """Write, in pieces, one document that cites every claim once, in the order given."""
    if format not in FORMATS:
        raise InputError(f"{format!r} is not a citation format. Use one of: {', '.join(FORMATS)}.")
    return FORMATS[format].write(_citations(items))


def _citations(items: Iterable[tuple[Claim, Work | None]]) -> Iterator[Citation]:
    cited: set[str] = set()
    for claim, work in items:
        if claim.id not in cited:
            cited.add(claim.id)
            yield Citation.of(claim, work)
