"""Download what the entries of `ingest/` list, and carry it between machines in a folder."""
