"""A plugin that keeps the mark `pure` true: such a test fails if it starts a process or uses the network.

A test with a database does not count as pure, since that may be a PostgreSQL server.
"""

import os
import socket
import subprocess

import pytest

WAYS_OUT = {
    subprocess.Popen: ["__init__"],
    os: ["fork", "posix_spawn", "posix_spawnp", "system"],
    socket.socket: ["bind", "connect", "connect_ex", "sendto"],
}


def _refuse(*args, **kwargs):
    pytest.fail("This test is marked `pure`, but it starts a process or uses the network.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    with pytest.MonkeyPatch.context() as patch:
        if {mark.name for mark in item.iter_markers()} & {"pure", "impure", "django_db"} == {"pure"}:
            for owner, names in WAYS_OUT.items():
                for name in names:
                    patch.setattr(owner, name, _refuse)
        return (yield)


pytest_runtest_setup = pytest_runtest_call
