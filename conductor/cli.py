"""The `conductor` command."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

from conductor import __version__
from conductor.runtime import logs

APPS = ("conductor", "instructions", "bridge")

# These only talk to a running server, so they skip the second that setting Django up takes.
# `doctor` sets it up itself, to report it if that fails.
CLIENT_COMMANDS = frozenset(
    {"approvals", "approve", "cancel", "deny", "doctor", "pause", "resume", "run", "status", "undo"}
    | {"ask", "bind", "cycle", "kill", "mcp", "orphan", "pi", "unbind"}
)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "conductor.settings"
    logs.catch_uncaught()
    argv = ["conductor", *sys.argv[1:]]
    name = argv[1] if len(argv) > 1 else "--help"
    if name == "--version":
        print(__version__)
    elif name in CLIENT_COMMANDS:
        modules = (f"{app}.management.commands.{name}" for app in APPS)
        import_module(next(filter(find_spec, modules))).Command().run_from_argv(argv)
    else:
        _run_with_django(name, argv)


def _run_with_django(name: str, argv: list[str]) -> None:
    import django
    from django.core import management
    from django.core.exceptions import ImproperlyConfigured

    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"conductor: {error}")
    if name not in ("-h", "--help"):
        management.execute_from_command_line(argv)
        return
    print("usage: conductor COMMAND [--help]\n")
    for command, app in sorted(management.get_commands().items()):
        if app in APPS:
            print(f"  {command:<10} {management.load_command_class(app, command).help}")
    print("\n`conductor help` also lists Django's own commands.")
