import pytest

from kernelindex.model.errors import LimitError
from tests.readers.formats.parsing import (
    blocks_of,
    cells_of,
    place_of,
    tables_of,
    texts_of,
)
from tests.support import claims_in


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"1.4--1.5$\times$ and ${\sim}4\times$", "1.4–1.5× and ~4×"),
        (r"35.6~$\mu$s, 2{,}114, \textbf{60.7\%} % 9x", "35.6 µs, 2,114, 60.7%"),
        (r"\SI{3}{\micro\second}, \SIrange{1}{2}{\giga\byte\per\second}", "3 µs, 1–2 GB/s"),
        (r"\textcolor{red!50}{2x}~\cite[p.~3]{a2020}\vspace{-3mm}\label{t:4}", "2x"),
        (r"\href{https://example.org/5%20x}{log} \verb|a%b|", "log a%b"),
        (r"a \begin{equation}3x\end{equation} b \[4x\] c \iffalse 5x \else d\fi", "a b c d"),
        (r"\newif\iflong\longtrue \iflong 2x\else 3x\fi", "2x"),
        (r"\newcommand{\gain}[2][1]{#1.#2$\times$}\gain{5}, \gain[2]{0}", "1.5×, 2.0×"),
        (r"\def\name{Tiler}\let\old\name\def\name{New}\old{} \name", "Tiler New"),
        (r"\def\loop{a\loop}\loop", "a" * 12),
    ],
)
def test_source_becomes_plain_text(source, expected):
    assert texts_of(source, "a.tex") == [expected]


def test_a_figure_from_a_macro_stands_where_it_is_used():
    source = "\\newcommand{\\best}{2.5x}\n\\begin{document}\nIt is % so\n\\emph{\n\\best} faster"
    assert place_of("2.5x", source, "a.tex").line == 5


def test_a_table_with_spans_rules_and_stacked_headers():
    source = r"""\begin{table*}[t]\resizebox{\linewidth}{!}{\begin{tabular*}{5cm}{@{}lrr@{}}\toprule
        \multirow{2}{*}{N} & \multicolumn{2}{c}{\makecell{Time\\(ms)}} \\ \cmidrule(lr){2-3}
        & \begin{tabular}{c}our\\kernel\end{tabular} & R\&D \\[2pt] \midrule
        & 1.5 & 2 \\
        \multirow{-2}{*}{8} & 3.5 & 4 \\ \bottomrule
        \end{tabular*}}\caption{Times.}\end{table*}"""
    (table,) = tables_of(source, "a.tex")
    assert cells_of(table) == [
        ["N", "Time\n(ms)", "Time\n(ms)"],
        ["N", "our\nkernel", "R&D"],
        ["8", "1.5", "2"],
        ["8", "3.5", "4"],
    ]
    assert (table.caption.content, table.header_rows) == ("Times.", 2)
    assert place_of("3.5", source, "a.tex").line == 5


ROOT = rb"""\documentclass{article}\usepackage{names}\begin{document}
\section{Evaluation} All experiments run on one H100. It is 9x faster than a loop.
\input{parts/results}\end{document}"""
PART = b"\n\\sys{} is \\best{} faster than cuBLAS."
STYLE = rb"\newcommand{\sys}{Tiler}\def\best{2.5$\times$}"


def test_an_included_file_takes_macros_and_context_from_its_paper():
    siblings = {"../main.tex": ROOT, "../names.sty": STYLE, "../parts/results.tex": PART}
    (claim,) = claims_in(PART, "parts/results.tex", siblings=siblings)
    assert (claim.figure, claim.subject, claim.gpu) == (2.5, "Tiler", "H100")
    assert claim.provenance.line == 2


def test_a_main_file_leaves_included_figures_to_their_own_files():
    siblings = {"names.sty": STYLE, "parts/results.tex": PART + b"\\input{main}", "main.tex": ROOT}
    assert [claim.figure for claim in claims_in(ROOT, "main.tex", siblings=siblings)] == [9]


@pytest.mark.parametrize(
    "source",
    [r"\def\a{" + r"\a" * 9 + r"}\a", r"\footnote{" * 300, r"\begin{table}" * 300],
    ids=["macro", "arguments", "environments"],
)
def test_bombs_are_refused(source):
    with pytest.raises(LimitError, match=r"a\.tex, line 1"):
        blocks_of(source, "a.tex")
