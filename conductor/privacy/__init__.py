"""Logs that hold no content, sensitive debug mode, and purging."""
