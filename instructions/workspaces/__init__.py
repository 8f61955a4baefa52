"""The folders that tools work in."""
