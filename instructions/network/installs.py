"""The choice "Allow package installs": one answer for the usual install commands and for the hosts that they use."""

from collections.abc import Mapping, Sequence

from conductor.consent.deciding import Choice
from instructions.policy.actions import Action
from instructions.policy.prefixes import covers
from instructions.policy.rule_matching import examine
from instructions.policy.rules import EXEC, Effect, Rule
from instructions.policy.stored_rules import add_rule
from instructions.workspaces.destinations import Destination
from instructions.workspaces.models import Workspace

PACKAGES = "packages"
_PIPS = ("pip", "pip3", "python -m pip", "python3 -m pip", ".venv/bin/pip", ".venv/bin/python -m pip")
COMMANDS = (
    *(f"{pip} install" for pip in _PIPS),
    *("npm install", "npm i", "npm ci", "cargo add", "cargo fetch", "go get", "go mod download"),
)

PackageHosts = Mapping[str, Sequence[Destination]]
"""For each of the person's package tools, the hosts that it installs from."""


def installs_packages(action: Action) -> bool:
    """Whether it is a sandboxed command, of which some part is an install."""
    if action.tool != EXEC or action.network or action.unsandboxed or not (script := examine(action, "/").script):
        return False
    return any(covers(prefix, command) for command in script.commands for prefix in COMMANDS)


def offer(hosts: PackageHosts, workspace: Workspace) -> Choice:
    listed = "; ".join(f"{', '.join(map(str, found))} ({tool})" for tool, found in hosts.items() if found)
    commands = "pip install, npm install or ci, cargo add or fetch, and go get or mod download"
    warning = "Install scripts, this project's too, then run unasked in the sandbox."
    meaning = f"Saves for {workspace.name}: {listed}; and rules for {commands}. {warning}"
    return Choice(PACKAGES, "Allow package installs", meaning)


def entries_of(hosts: PackageHosts) -> list[str]:
    return [str(host) for found in hosts.values() for host in found]


def save_rules(workspace: Workspace, actor: str) -> None:
    for prefix in COMMANDS:
        add_rule(Rule(Effect.ALLOW, EXEC, pattern=prefix), workspace=workspace, actor=actor)
