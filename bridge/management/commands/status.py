"""`conductor status`. Its lines are written by `status` in bridge/hosts/driver/thread_actions.py."""

from bridge.hosts.adapters.cli import ActionCommand
from bridge.hosts.driver import actions


class Command(ActionCommand):
    action = actions.STATUS
