#!/usr/bin/env python3
"""The `conductor` command, from a checkout."""

from conductor.cli import main

if __name__ == "__main__":
    main()
