"""Takes the measurements: starts workers, drives them, and records what happened.

It never imports torch or an entry's code.
"""
