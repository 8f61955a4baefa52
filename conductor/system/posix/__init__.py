"""The side for Linux and macOS."""
