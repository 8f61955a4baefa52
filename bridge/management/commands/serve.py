import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from bridge.browsers import export
from bridge.launching.attaching import DebuggingAddress, parse_endpoint
from bridge.launching.opening import add_browser_options, open_browser
from conductor import __version__
from conductor.access.codes import sign_in_link
from conductor.access.models import Scope
from conductor.access.tokens import local_token
from conductor.errors import Refusal
from conductor.installation import install
from conductor.management.base import ACTOR, PlainCommand
from conductor.privacy.starting import naming_failures
from conductor.runtime import worker
from conductor.runtime.tasks import SERVER_NODE
from conductor.system import places
from conductor.web import server
from conductor.web.listening import listen
from instructions.sandbox.probe import probe
from instructions.workspaces.adding import add_workspace, check_folder, default_folder
from instructions.workspaces.models import Mode, Workspace

READY_SECONDS = 10


def add_serving_options(parser: CommandParser) -> None:
    parser.add_argument("--workspace", metavar="DIR", help="the default workspace (default: the current folder)")
    parser.add_argument("--mode", choices=Mode.values, help="its mode (default: as last time, or ask)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=server.DEFAULT_PORT, help="its port (default: %(default)s)")


class Command(PlainCommand):
    help = "Run the server for a project until Ctrl-C. The first run sets everything up."

    def add_arguments(self, parser: CommandParser) -> None:
        add_serving_options(parser)
        parser.add_argument("--quiet", action="store_true", help="print no sign-in link and no paths, for a service")
        parser.add_argument("--browser", action="store_true", help="also do what `conductor browser` does")
        add_browser_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        with ExitStack() as starting:
            starting.enter_context(naming_failures(CommandError, Refusal))
            self.serve(options, starting.close)

    def serve(self, options: dict[str, Any], has_started: Callable[[], None]) -> None:
        endpoint = None if options["attach"] is None else parse_endpoint(options["attach"])
        with_browser = bool(options["browser"] or options["executable"] or endpoint)
        folder = check_folder(options["workspace"] or default_folder())
        with install.sole_server(), listen(options["host"], options["port"]) as listener:
            os.chdir(settings.DATA_FOLDER)
            install.install()
            workspace = add_workspace(folder, options["mode"], actor=ACTOR, default=True)
            with install.alone_in_data_folder():
                for scope in Scope:
                    local_token(scope)
                url = server.publish_address(listener, options["host"])
                url = settings.PUBLIC_URL or url
                greeting = self.quiet_greeting(url) if options["quiet"] else self.greeting(url, workspace, with_browser)
            stop = threading.Event()
            browser = threading.Thread(target=self.browse, args=(url, options["executable"], endpoint, stop))
            with worker.working(SERVER_NODE):

                def on_ready() -> None:
                    has_started()
                    worker.ready.wait(READY_SECONDS)
                    print(greeting, flush=True)
                    if with_browser:
                        browser.start()

                try:
                    server.serve(listener, on_ready)
                finally:
                    stop.set()
            if browser.is_alive():
                browser.join()
        print("Conductor has stopped.")

    def browse(
        self, url: str, executable: str | None, endpoint: DebuggingAddress | None, stop: threading.Event
    ) -> None:
        """Whatever becomes of the browser, the server goes on."""
        try:
            open_browser(url, executable, endpoint, stop)
        except Refusal as refusal:
            print(f"conductor: {refusal} The server is still running.", file=sys.stderr, flush=True)
        finally:
            connection.close()

    def quiet_greeting(self, url: str) -> str:
        """For a log that other programs keep."""
        serving = f"Conductor {__version__} is serving on {url}. `conductor console` prints a sign-in link."
        try:
            export.export(export.stable_folder(), url)
        except (OSError, Refusal):
            return f"{serving} The extension was not written: `conductor extension` writes it elsewhere."
        return serving

    def greeting(self, url: str, workspace: Workspace, with_browser: bool) -> str:
        lines = [
            f"Conductor {__version__} is serving on {url}. Ctrl-C stops it.",
            "",
            f"Console    {sign_in_link(url)}",
            "           This link signs you in once; `conductor console` prints another.",
            f"Workspace  {workspace.path}",
            f"Mode       {workspace.get_mode_display()}",
            f"Sandbox    {probe()}",
        ]
        folder = export.stable_folder()
        try:
            export.export(folder, url)
        except (OSError, Refusal) as error:
            return "\n".join([*lines, f"Extension  not written ({error}). `conductor extension` writes it elsewhere."])
        if with_browser:
            return "\n".join([*lines, f"Extension  {folder}", ""])
        return "\n".join(
            [
                *lines,
                "Browser    `conductor browser` opens one with the extension loaded, as does `serve --browser`.",
                "           Or load it into your usual browser:",
                f"Extension  {places.as_picked(folder)}",
                "           Chrome, Edge: chrome://extensions, Developer mode, Load unpacked, pick that folder.",
                "           Firefox: about:debugging, This Firefox, Load Temporary Add-on, pick its manifest.json.",
                "           A temporary add-on ends when Firefox does; docs/guide/extension.md shows how to sign one.",
                "",
                'Then open a chat, click Conductor\'s icon and choose "Connect this chat".',
            ]
        )
