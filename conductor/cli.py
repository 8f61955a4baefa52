"""The `conductor` command."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

from conductor import APPS, __version__
from conductor.privacy import logs
from conductor.privacy.starting import naming_failures
from conductor.system import terminal

# What `conductor --help` and the reference list, in this order. Every command is in one group.
GROUPS = {
    "Start": ("serve", "browser", "console", "status", "preview"),
    "Steer a chat's work": ("approvals", "approve", "deny", "cancel", "pause", "resume", "handover", "run"),
    "Review and take back": ("log", "diff", "undo", "redo"),
    "Ask a chat": ("ask", "cycle", "role", "tasks", "mcp", "pi", "bind", "unbind", "kill", "orphan"),
    "Set up": ("workspace", "targets", "extension", "pair", "token", "connector", "service"),
    "Check and clean up": ("doctor", "site", "debug", "purge"),
    "Run a cluster": ("worker", "transfer"),
}

# These only talk to a running server, so they skip the second that setting Django up takes.
# `doctor` sets it up itself, to report it if that fails.
CLIENT_COMMANDS = frozenset(
    {"approvals", "approve", "cancel", "deny", "doctor", "pause", "resume", "run", "status", "undo"}
    | {"connector", "role", "tasks"}
    | {"ask", "bind", "cycle", "kill", "mcp", "orphan", "pi", "site", "unbind"}
    | {"diff", "handover", "log", "preview", "redo"}
)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "conductor.settings"
    terminal.prepare()
    logs.catch_uncaught()
    argv = ["conductor", *sys.argv[1:]]
    name = argv[1] if len(argv) > 1 else "--help"
    if name == "--version":
        print(__version__)
    elif name in CLIENT_COMMANDS:
        modules = (f"{app}.management.commands.{name}" for app in APPS)
        with naming_failures():
            command = import_module(next(filter(find_spec, modules))).Command()
        command.run_from_argv(argv)
    else:
        _run_with_django(name, argv)


def _run_with_django(name: str, argv: list[str]) -> None:
    import django
    from django.core import management
    from django.core.exceptions import ImproperlyConfigured

    if name == "serve":
        # Twisted loads it wherever it is installed. The server speaks plain HTTP, so that would take 6 MB for nothing.
        sys.modules["OpenSSL"] = None  # type: ignore[assignment]
    if name == "serve" and not os.environ.keys() & {"DATABASE_URL", "REDIS_URL"}:
        # The console's theme loads PostgreSQL's driver wherever it is installed, which would take 6 MB for nothing.
        sys.modules["psycopg"] = None  # type: ignore[assignment]
    try:
        with naming_failures(ImproperlyConfigured):
            django.setup()
            apps = management.get_commands()
            if name in apps:
                management.load_command_class(apps[name], name)
    except ImproperlyConfigured as error:
        sys.exit(f"conductor: {error}")
    if name not in ("-h", "--help"):
        management.execute_from_command_line(argv)
        return
    print("usage: conductor COMMAND [--help]")
    for title, commands in GROUPS.items():
        print(f"\n{title}:")
        for command in commands:
            print(f"  {command:<10} {management.load_command_class(apps[command], command).help}")
    print("\n`conductor help` also lists Django's own commands.")
