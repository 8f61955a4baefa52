from argparse import Namespace

from django.core.management.base import CommandParser

from bridge.hosts.adapters.cli import ActionCommand
from bridge.hosts.adapters.shell import ShellAgent
from bridge.hosts.driver import actions
from conductor.client import ClientError


class Command(ActionCommand):
    action = actions.CYCLE

    def add_arguments(self, parser: CommandParser) -> None:
        meaning = "a shell command that gets each task on standard input, and prints its result"
        parser.add_argument("--agent", metavar="COMMAND", required=True, help=meaning)
        super().add_arguments(parser)

    def execution(self, options: Namespace) -> ShellAgent:
        if not options.agent.strip():
            raise ClientError("bad_input", "--agent is empty. Give the command that runs your agent.")
        return ShellAgent(options.agent)
