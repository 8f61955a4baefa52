"""Rounds: putting one task to a web chat, and getting its answer."""
