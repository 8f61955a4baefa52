"""Checks of an installation, in words that are safe to share."""
