"""Checkpoints of a workspace, and going back to them."""
