import os
import signal
import threading
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from conductor import __version__
from conductor.installation import install
from conductor.management.base import ACTOR, PlainCommand
from conductor.runtime import worker
from conductor.system import programs
from instructions.nodes.joining import check_names, join
from instructions.nodes.models import Node
from instructions.sandbox.probe import probe
from instructions.workspaces.adding import check_folder
from instructions.workspaces.models import Mode


class Command(PlainCommand):
    help = "Run tools on this machine, as a node of a cluster."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--node", metavar="NAME", required=True, help="chats reach this machine as @NAME")
        parser.add_argument("--workspace", metavar="DIR", required=True, help="the folder that tools work in")
        parser.add_argument("--mode", choices=Mode.values, help="its mode (default: as last time, or ask)")
        parser.add_argument("--pool", metavar="GROUP", action="append", default=[], help="also serve @pool.GROUP")

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.CLUSTER:
            raise CommandError(
                "A worker joins a cluster: set DATABASE_URL and REDIS_URL as on its servers "
                "(docs/guide/cluster.md). On one machine, `conductor serve` runs the tools itself."
            )
        check_names(options["node"], options["pool"])
        folder = check_folder(options["workspace"])
        with install.sole_server():
            os.chdir(settings.DATA_FOLDER)
            install.install()
            stop = threading.Event()
            for number in (signal.SIGINT, signal.SIGTERM, programs.HANG_UP):
                signal.signal(number, lambda *_: stop.set())
            node = join(options["node"], folder, options["mode"], options["pool"], actor=ACTOR)
            with worker.working(node.name):
                while not (worker.ready.wait(0.1) or stop.is_set()):
                    pass
                if not stop.is_set():
                    print(self.greeting(node), flush=True)
                    stop.wait()
        print("The worker has stopped.")

    def greeting(self, node: Node) -> str:
        names = ", ".join(f"@{name}" for name in node.targets)
        return (
            f"Conductor {__version__} is working as {names}. Ctrl-C stops it.\n\n"
            f"Workspace  {node.workspace.path}\n"
            f"Mode       {node.workspace.get_mode_display()}\n"
            f"Sandbox    {probe()}"
        )
