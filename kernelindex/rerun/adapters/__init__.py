"""Adapters turn an entry, in the format of its source, into a `Case` without running it."""
