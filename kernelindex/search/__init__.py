"""The query language and the engine that answers it.

A query's text becomes `terms` in `query` and `filters`, with the keys listed in `fields`.
`matching` finds the claims, using the runs of `table` and the bitmaps of `scan`. `ordering` and
`results` list and count them, and `advice` suggests what to try next.

A new kind of filter needs a class in `terms`, a case in `filters.read_filter`, and one in
`matching`: in `_runs_where` if it is true of whole runs, else in `_needs_scan` and `_plan_scan`.
"""

from kernelindex.search.results import Results
from kernelindex.search.searcher import Searcher

__all__ = ["Results", "Searcher"]
