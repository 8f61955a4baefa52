import os

import pytest


def missing(reason):
    """Something that a test needs is not on this machine. CI must have it; elsewhere the test is skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
