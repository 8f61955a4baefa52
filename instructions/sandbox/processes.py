"""Starting a program whose whole tree ends with it, even if the server is killed: the side for this system."""

import sys

from instructions.sandbox.launches import COLUMNS, ROWS, CannotRun, Launch

if sys.platform == "win32":
    from instructions.sandbox.job_objects import Running, end_all, socket_in, spawn, spawn_piped
else:
    from instructions.sandbox.supervised import Running, end_all, socket_in, spawn, spawn_piped

HAS_TERMINALS = sys.platform != "win32"

__all__ = ["COLUMNS", "ROWS", "CannotRun", "Launch", "Running", "end_all", "socket_in", "spawn", "spawn_piped"]
