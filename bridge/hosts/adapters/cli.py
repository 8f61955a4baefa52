"""The command line as a host. Standard output carries the result and nothing else."""

import json
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from django.core.management.base import CommandError, CommandParser

from bridge.hosts.adapters.file_words import split_words
from bridge.hosts.adapters.local import Files, identify
from bridge.hosts.adapters.terminal import Terminal, harmless
from bridge.hosts.driver.actions import HostAction
from bridge.hosts.driver.driver import Driver
from bridge.hosts.ports import Execution, Host, Lifecycle
from conductor.client import ClientError
from conductor.management.base import ClientCommand
from conductor.system import programs
from conductor.text.encodings import NotText, decode_text

EXIT_CODES = {
    "bad_input": 2,
    "no_server": 3,
    "no_browser": 4,
    "timeout": 5,
    "killed": 6,
    "limit": 7,
    "ended": 143,
}
BAD_INPUT_STATUSES = (413, 422)


class Instant(Lifecycle):
    """For a command that leaves nothing running, so that a signal may simply end it."""


class Signals(Lifecycle):
    def on_end(self, callback: Callable[[], None]) -> None:
        for number in (signal.SIGTERM, programs.HANG_UP):
            # Under nohup a hang-up is ignored, and stays so.
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: callback())


class ActionCommand(ClientCommand):
    action: HostAction

    def __init_subclass__(cls) -> None:
        cls.help = cls.action.usage.help

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, conflict_handler="resolve", **options)

    def add_arguments(self, parser: CommandParser) -> None:
        if self.action.usage.takes_task:
            parser.add_argument("task", metavar="TASK", nargs="?", help="what to ask (default, or -: standard input)")
            parser.epilog = "With a TASK, `--context -` reads the context from standard input."
        self.action.usage.add_arguments(parser)
        if parser.get_default("files") is not None:
            # A shell marks where the task starts, so here `--file` can take several names. A typed line does not.
            meaning = "files, globs or folders to send; may be repeated"
            parser.add_argument(
                "--file", dest="files", metavar="GLOB", nargs="+", action="append", default=[], help=meaning
            )
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def execution(self, options: Namespace) -> Execution | None:
        return None

    def handle(self, *args: Any, **given: Any) -> None:
        options = Namespace(**given)
        try:
            waits = self.action.usage.takes_task
            if "files" in options:
                options.files, options.task = split_words(options.files, options.task)
            if waits and not getattr(options, "dry_run", False):
                _fill_from_input(options)
            lifecycle = Signals() if waits else Instant()
            host = Host(identify("cli"), Terminal(), lifecycle, Files("cli"), execution=self.execution(options))
            report = self.action.run(Driver(host), options)
        except ClientError as error:
            if options.json:
                failure = getattr(error, "data", None) or {"code": error.code, "message": str(error)}
                _print(json.dumps(failure, indent=2))
            code = "bad_input" if error.status in BAD_INPUT_STATUSES else error.code
            raise CommandError(harmless(str(error)), returncode=EXIT_CODES.get(code, 1)) from error
        _print(json.dumps(report.data, indent=2) if options.json else report.text)


def _fill_from_input(options: Namespace) -> None:
    rejoining = getattr(options, "round", None) or getattr(options, "resume", False)
    piped = options.task == "-" or (options.task is None and not rejoining and not os.isatty(0))
    if piped and options.context == "-":
        raise ClientError("bad_input", "Standard input can be the task or the context, not both.")
    if piped or options.context == "-":
        try:
            setattr(options, "task" if piped else "context", decode_text(sys.stdin.buffer.read() if sys.stdin else b""))
        except NotText as error:
            raise ClientError("bad_input", f"Standard input is not text: {error}") from error


def _print(text: str) -> None:
    """A pipe gets the text unchanged, in UTF-8. A terminal gets its control characters spelled out."""
    text = harmless(text) if sys.stdout.isatty() else text
    try:
        sys.stdout.buffer.write(text.removesuffix("\n").encode(errors="replace") + b"\n")
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has what it wanted. Python would complain when it flushes again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
