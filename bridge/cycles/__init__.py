"""Cycles: a chat plans and reviews in rounds, and between them a local agent works."""
