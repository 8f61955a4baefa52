"""Counting the commands that a test started. Only this process's descendants are looked at."""

import ctypes
import os
import sys
import time
from contextlib import suppress

import psutil
import pytest

PR_SET_CHILD_SUBREAPER = 36


@pytest.fixture
def unique_sleep():
    """Gives long `sleep` commands that nothing else runs, for `count_running` to count.

    For the test's length this process adopts its orphaned descendants. A command that outlives its parents would
    otherwise pass to init, and seem to have ended.
    """
    if sys.platform != "linux":
        pytest.skip("only on Linux can a process adopt orphans")
    prctl, sleeps = ctypes.CDLL(None).prctl, []

    def new():
        sleeps.append(f"sleep 600.{os.getpid()}{time.monotonic_ns()}")
        return sleeps[-1]

    assert prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    yield new
    for process in _running(*sleeps):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def count_running(sleep):
    return len(_running(sleep))


def _running(*sleeps):
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if " ".join(process.cmdline()) in sleeps:
                found.append(process)
    return found
