"""One engine for every table, in a file or a document.

`mapped` (from a mapping) and `inference` (from the table's own labels) each say how a row's cells
become figures. `engine` runs either, and `pairing` ties timings to their baselines.
"""
