"""Read LaTeX source as text. TeX itself never runs."""
