"""Measures a case. This is the one package that a bundle copies, and that workers are given.

It needs only the standard library of Python 3.10 and, in workers, torch. It imports nothing else of
KernelIndex. So two parts of judging are here, not in `judge`: `estimate`, by which the harness
decides whether to time more rounds, and `timing_checks`, which a bundle reports.
"""
