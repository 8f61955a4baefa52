import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bridge.browsers import export
from bridge.management.commands.serve import add_serving_options
from conductor.installation import install, login_service
from conductor.management.base import PlainCommand
from conductor.system import places
from conductor.web.listening import listen
from instructions.workspaces.adding import check_folder, default_folder


class Command(PlainCommand):
    help = "Start the server at login: a systemd user unit, a launchd agent, or a Run entry on Windows."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add_serving_options(actions.add_parser("install", help="start it now and at each login, with these options"))
        actions.add_parser("uninstall", help="stop it, and no longer start it")
        actions.add_parser("status", help="say whether it is installed and running")

    def handle(self, *args: Any, **options: Any) -> None:
        manager = login_service.manager()
        try:
            if options["action"] == "install":
                self.install(manager, options)
            elif not manager.file.exists():
                self.stdout.write("The service is not installed. `conductor service install` installs it.")
                sys.exit(options["action"] == "status")
            elif options["action"] == "uninstall":
                manager.uninstall()
                self.stdout.write("The service is stopped and removed. Your data is as it was.")
            elif manager.is_running():
                self.stdout.write(f"The service is running, from {manager.file}.")
            else:
                self.stdout.write(f"The service is installed, but not running. See {manager.output}.")
                sys.exit(1)
        except OSError as error:
            raise CommandError(f"{manager.file} cannot be changed ({error.strerror}).") from error

    def install(self, manager: login_service.ServiceManager, options: dict[str, Any]) -> None:
        folder = check_folder(options["workspace"] or default_folder())
        if not (manager.file.exists() and manager.is_running()):
            # What would stop the server is better said here than in the system's log.
            with install.sole_server(), listen(options["host"], options["port"]):
                pass
        chosen = {"workspace": folder} | {name: options[name] for name in ("mode", "host", "port")}
        arguments = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
        manager.install([*manager.program(), "serve", "--quiet", *arguments], login_service.environment())
        self.stdout.write(f"Conductor now starts at login, in {folder}. It is described in {manager.file}.")
        self.stdout.write(f"`conductor browser` opens a browser with the extension from {export.stable_folder()}.")
        self.stdout.write(f"`conductor console` signs you in. What the server prints is in {manager.output}.")
        if warning := places.service_warning(folder):
            self.stdout.write(warning)
