from bridge.hosts.adapters.cli import ActionCommand
from bridge.hosts.driver import actions


class Command(ActionCommand):
    action = actions.TASKS
