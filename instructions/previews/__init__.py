"""Showing a job's server in the person's browser."""
