import os
import sys
from collections.abc import Iterator
from typing import Any

import django
from django.core.exceptions import ImproperlyConfigured

from bridge.doctor import findings, machine
from bridge.doctor.findings import Check, Finding, Level
from conductor import __version__
from conductor.management.base import PlainCommand
from conductor.redaction import redact


class Command(PlainCommand):
    """Listed in `cli.CLIENT_COMMANDS`, since it must still report when Django cannot be set up."""

    help = "Check the installation, and print a report that is safe to share."

    def handle(self, *args: Any, **options: Any) -> None:
        self.failed = False
        self.stdout.write(f"Conductor {__version__}")
        self.report("Python", machine.python)
        self.report("Data folder", machine.data_folder)
        self.report("Disk", machine.disk)
        self.report("Sandbox", machine.sandbox)
        self.report("git", machine.git)
        self.report("rg", machine.ripgrep)
        self.report("Debug mode", machine.debug_mode)
        serving = Level.OK in self.report("Server", machine.server)
        if Level.OK in self.report("Settings", _set_up):
            self.report_stored(serving)
        else:
            os.environ.pop("DJANGO_SETTINGS_MODULE")  # or Django reads them again when the command ends
        if self.failed:
            sys.exit(1)

    def report_stored(self, serving: bool) -> None:
        from bridge.doctor import stored

        self.report("Redis", stored.redis)
        if Level.OK not in self.report("Database", stored.database):
            return
        if serving:  # a server that was killed leaves its browsers marked as connected
            self.report("Browser", stored.browsers)
        self.report("Nodes", stored.nodes)
        self.report("Workspaces", stored.workspaces)
        self.report("Sites", stored.site_health)

    def report(self, subject: str, check: Check) -> set[Level]:
        found = list(findings.run(check))
        for finding in found:
            self.stdout.write(f"{finding.level:<5} {subject:<12} {finding.text}")
        levels = {finding.level for finding in found}
        self.failed |= Level.FAIL in levels
        return levels


def _set_up() -> Iterator[Finding]:
    try:
        django.setup()
    except ImproperlyConfigured as error:
        yield findings.fail(redact(str(error)))
    else:
        yield findings.ok("Valid")
