"""The side for Windows."""
