"""Whole jobs that join several stages, such as ingesting, syncing and sharing."""
