"""A message's way from ingest to its reply."""
