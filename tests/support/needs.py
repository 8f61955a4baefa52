"""What a test needs of the machine. As a plugin, it ends the run by saying what could not be tested."""

import os

import pytest

MISSING = "missing: "


def missing(reason):
    """Something that a test needs is not on this machine. CI must have it; elsewhere the test is skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(MISSING + reason)


def pytest_unconfigure(config):
    """This hook comes after pytest's own last line."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is None or hasattr(config, "workerinput"):
        return
    skipped = [report for report in terminal.stats.get("skipped", []) if MISSING in report.longrepr[2]]
    if not skipped:
        return
    terminal.line("")
    if any("browser" in report.keywords for report in skipped):
        terminal.line("THE MAIN JOB WAS NOT TESTED: joining a chat in a real browser to this machine.", red=True)
    terminal.line(f"Tests skipped for what this machine lacks: {len(skipped)}")
    for reason in sorted({report.longrepr[2].partition(MISSING)[2] for report in skipped}):
        terminal.line(f"  {reason}")
    terminal.line("To install the browsers, Node and services that the tests need (on Debian), run: .ci/install")
