"""Turns a measurement into a verdict, running nothing.

Intervals and timing checks come from `runtime.estimate` and `runtime.timing_checks`, since a bundle
needs them too.
"""
