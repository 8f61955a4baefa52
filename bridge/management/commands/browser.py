import signal
import threading
from typing import Any

from django.core.management.base import CommandParser

from bridge.launching.attaching import parse_endpoint
from bridge.launching.opening import add_browser_options, open_browser
from conductor.access.models import Scope
from conductor.access.tokens import local_token
from conductor.client import Client, Unreachable
from conductor.errors import Refusal
from conductor.installation import install
from conductor.management.base import PlainCommand
from conductor.system import programs
from conductor.web import server


class Command(PlainCommand):
    help = "Start a browser with the paired extension loaded, or load it into one that runs."

    def add_arguments(self, parser: CommandParser) -> None:
        add_browser_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        endpoint = None if options["attach"] is None else parse_endpoint(options["attach"])
        try:
            # The extension gets this data folder's token, so only this data folder's server will do.
            if not (url := server.local_url()):
                raise Unreachable(url)
            install.install()
            Client(url, local_token(Scope.API)).get("/status")
        except Unreachable as error:
            raise Refusal(error.code, f"{error} `conductor serve --browser` starts it and a browser.") from error
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM, programs.HANG_UP):
            if signal.getsignal(number) != signal.SIG_IGN:  # Under nohup a hang-up stays ignored.
                signal.signal(number, lambda *_: stop.set())
        open_browser(server.published_url(), options["executable"], endpoint, stop)
