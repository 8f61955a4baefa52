import os
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from bridge.browsers import export
from conductor import __version__
from conductor.access.codes import sign_in_link
from conductor.access.models import Scope
from conductor.access.tokens import local_token
from conductor.errors import Refusal
from conductor.management.base import ACTOR, PlainCommand
from conductor.runtime import install, web, worker
from conductor.runtime.tasks import SERVER_NODE
from instructions.sandbox.probe import probe
from instructions.workspaces.adding import add_workspace, check_folder, default_folder
from instructions.workspaces.models import Mode, Workspace

READY_SECONDS = 10


def add_serving_options(parser: CommandParser) -> None:
    parser.add_argument("--workspace", metavar="DIR", help="the default workspace (default: the current folder)")
    parser.add_argument("--mode", choices=Mode.values, help="its mode (default: as last time, or ask)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=web.DEFAULT_PORT, help="(default: %(default)s)")


class Command(PlainCommand):
    help = "Set up on first use, then serve."

    def add_arguments(self, parser: CommandParser) -> None:
        add_serving_options(parser)
        parser.add_argument("--quiet", action="store_true", help="print no sign-in link and no paths, for a service")

    def handle(self, *args: Any, **options: Any) -> None:
        folder = check_folder(options["workspace"] or default_folder())
        with install.sole_server(), web.listen(options["host"], options["port"]) as listener:
            os.chdir(settings.DATA_FOLDER)
            install.install()
            workspace = add_workspace(folder, options["mode"], actor=ACTOR, default=True)
            with install.alone_in_data_folder():
                for scope in Scope:
                    local_token(scope)
                url = web.publish_address(listener, options["host"])
                url = settings.PUBLIC_URL or url
                greeting = self.quiet_greeting(url) if options["quiet"] else self.greeting(url, workspace)
            with worker.working(SERVER_NODE):

                def on_ready() -> None:
                    worker.ready.wait(READY_SECONDS)
                    print(greeting, flush=True)

                web.serve(listener, on_ready)
        print("Conductor has stopped.")

    def quiet_greeting(self, url: str) -> str:
        """For a log that other programs keep."""
        serving = f"Conductor {__version__} is serving on {url}. `conductor console` prints a sign-in link."
        try:
            export.export(export.stable_folder(), url)
        except (OSError, Refusal):
            return f"{serving} The extension was not written: `conductor extension` writes it elsewhere."
        return serving

    def greeting(self, url: str, workspace: Workspace) -> str:
        sandbox = probe()
        lines = [
            f"Conductor {__version__} is serving on {url}. Ctrl-C stops it.",
            "",
            f"Console    {sign_in_link(url)}",
            "           This link signs you in once; `conductor console` prints another.",
            f"Workspace  {workspace.path}",
            f"Mode       {workspace.get_mode_display()}",
            f"Sandbox    {sandbox.name}"
            if sandbox.available
            else f"Sandbox    none, so auto asks for each command. {sandbox.problem} {sandbox.fix}",
        ]
        folder = export.stable_folder()
        try:
            export.export(folder, url)
        except (OSError, Refusal) as error:
            return "\n".join([*lines, f"Extension  not written ({error}). `conductor extension` writes it elsewhere."])
        return "\n".join(
            [
                *lines,
                f"Extension  {folder}",
                "           Chrome, Edge: chrome://extensions, Developer mode, Load unpacked, pick that folder.",
                "           Firefox: about:debugging, This Firefox, Load Temporary Add-on, pick its manifest.json.",
                "           A temporary add-on ends when Firefox does; docs/extension.md shows how to sign one.",
                "",
                'Then open a chat, click Conductor\'s icon and choose "Connect this chat".',
            ]
        )
