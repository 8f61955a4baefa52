"""Running commands in tests."""

import subprocess

import pytest

from instructions.policy.actions import Action
from instructions.policy.judging import Circumstances, decide
from instructions.policy.rules import Effect
from instructions.sandbox.probe import probe
from instructions.tools.base import StepContext
from instructions.tools.exec import ExecParams, execute
from instructions.workspaces.folder import Folder
from tests.support.needs import missing

CONFINEMENTS = [pytest.param(True, id="sandbox"), pytest.param(False, id="bare")]


def require_sandbox():
    status = probe()
    if not status.available or status.name != "bubblewrap":
        missing(f"needs bubblewrap. {status.problem} {status.fix}")


def make_folder(base, root=None, **facts):
    root = root or base / "workspace"
    root.mkdir(parents=True, exist_ok=True)
    hidden = (base / "data", *facts.pop("hidden", ()))
    return Folder(root, base / "data" / "workspaces" / root.name, hidden=hidden, **facts)


def run(folder, command, **params):
    if params.get("sandbox", True):
        require_sandbox()
    step = folder if isinstance(folder, StepContext) else StepContext(folder)
    return execute(ExecParams(command=command, **params), step)


def judged(folder, command, *rules, mode="auto", read_only=None, approved=False):
    """Run a command as policy decides. It must ask if it is `approved`, and otherwise must be allowed."""
    action = Action("conductor", "exec", True, command, read_only=read_only)
    decision = decide(action, rules, Circumstances(mode, str(folder.root)))
    assert decision.effect == (Effect.ASK if approved else Effect.ALLOW), decision.reason
    return run(StepContext(folder, read_only=decision.read_only, hiding=decision.hiding), command)


def on_host(folder, script):
    return subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True, text=True).stdout
