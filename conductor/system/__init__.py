"""All that differs between systems, apart from the sandbox and the login service. Other modules never ask.

`posix` and `windows` hold modules of the same names, with the same functions. The POSIX side documents them, and
`mypy --platform` checks every caller against each side.
"""

import platform
import sys

if sys.platform == "win32":
    from conductor.system.windows import folders, locks, paths, places, private, programs, shells, terminal
else:
    from conductor.system.posix import folders, locks, paths, places, private, programs, shells, terminal

__all__ = ["folders", "locks", "name", "paths", "places", "private", "programs", "shells", "terminal"]


def name() -> str:
    """As a person calls it."""
    return platform.system().replace("Darwin", "macOS")
