import os
import signal
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import CommandParser

from bridge.doctor import findings, machine_checks, trials
from bridge.doctor.findings import Check, Finding, Level
from conductor import __version__
from conductor.management.base import PlainCommand
from conductor.masking.redaction import redact
from conductor.privacy.starting import describe
from conductor.system import programs


class Command(PlainCommand):
    """Listed in `cli.CLIENT_COMMANDS`, since it must still report when Django cannot be set up."""

    help = "Check the installation, and print a report that is safe to share."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--deep", action="store_true", help="also try commands, git and undo in a scratch folder")

    def handle(self, *args: Any, **options: Any) -> None:
        self.failed = False
        self.stdout.write(f"Conductor {__version__}")
        self.report("Python", machine_checks.python)
        self.report("Data folder", machine_checks.data_folder)
        self.report("Disk", machine_checks.disk)
        self.report("Sandbox", machine_checks.sandbox)
        self.report("git", machine_checks.git)
        self.report("Debug mode", machine_checks.debug_mode)
        serving = Level.OK in self.report("Server", machine_checks.server)
        if Level.OK in self.report("Settings", _set_up):
            self.report_stored(serving)
        else:
            os.environ.pop("DJANGO_SETTINGS_MODULE")  # or Django reads them again when the command ends
        if options["deep"]:
            self.report_trials()
        if self.failed:
            sys.exit(1)

    def report_trials(self) -> None:
        for number in (signal.SIGTERM, programs.HANG_UP):  # or the scratch server would be left running
            signal.signal(number, signal.default_int_handler)
        with closing(trials.checks()) as checks:
            for subject, check in checks:
                self.report(subject, check)
        if self.failed:
            self.stdout.write("If you report this, include all of the lines above.")

    def report_stored(self, serving: bool) -> None:
        from bridge.doctor import database_checks

        self.report("Redis", database_checks.redis)
        if Level.OK not in self.report("Database", database_checks.database):
            return
        if serving:  # a server that was killed leaves its browsers marked as connected
            self.report("Browser", database_checks.browsers)
        self.report("Nodes", database_checks.nodes)
        self.report("Workspaces", database_checks.workspaces)
        self.report("Rules", database_checks.rules)
        self.report("Sizes", database_checks.sizes)
        self.report("Sites", database_checks.site_health)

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
    except Exception as error:
        yield findings.fail(describe(error))
    else:
        yield findings.ok("Valid")
