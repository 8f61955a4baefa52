"""Paired browsers, where each conversation is open, and the sites' settings and health."""
