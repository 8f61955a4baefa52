from typing import Any

from django.core.management.base import CommandParser

from conductor.management.base import ACTOR, LocalCommand
from instructions.workspaces.adding import add_workspace
from instructions.workspaces.models import Mode, Workspace


class Command(LocalCommand):
    help = "Add or list the projects that chats can work in."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="add a project, or change its mode; also while serving")
        add.add_argument("folder", metavar="DIR")
        add.add_argument("--mode", choices=Mode.values)
        actions.add_parser("list", help="show them")

    def act(self, **options: Any) -> None:
        if options["action"] == "add":
            workspaces = [add_workspace(options["folder"], options["mode"], actor=ACTOR)]
        else:
            workspaces = list(Workspace.objects.order_by("name"))
        for workspace in workspaces:
            mode = f"{workspace.mode}, default" if workspace.is_default else workspace.mode
            self.stdout.write(f"{workspace.name} ({mode}): {workspace.path}")
