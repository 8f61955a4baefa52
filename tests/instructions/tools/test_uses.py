"""Policy, consent and undo know of a tool's files and commands only from its declaration."""

import pytest

from instructions.language import Call
from instructions.policy.actions import Action
from instructions.policy.judging import Circumstances, decide
from instructions.policy.rules import Effect, Rule, check_rule
from instructions.targets.tools import ToolsTarget
from instructions.tools.base import TOOLS, Params, Risk, Tool, Uses
from instructions.workspaces.folder import Folder
from instructions.workspaces.models import Workspace

pytestmark = pytest.mark.pure


@pytest.mark.parametrize("name", sorted(TOOLS))
def test_a_tool_declares_each_path_and_command_that_it_takes(name):
    tool = TOOLS[name]
    declared = {*tool.uses.paths, tool.uses.runs, tool.uses.cwd} - {None}
    fields = set(tool.params.model_fields)
    assert fields & {"path", "paths", "command", "cwd"} <= declared <= fields
    assert (tool.risk == Risk.CHANGE) >= bool(tool.uses.writes or tool.uses.runs)
    # Policy judges a command by its text, and would not look at paths declared beside it.
    assert not (tool.uses.runs and tool.uses.paths)


@pytest.mark.parametrize("name", sorted(TOOLS))
def test_a_rule_may_allow_the_network_only_for_a_tool_that_runs_commands(name):
    assert (check_rule(Rule(Effect.ALLOW, name, network=True)) == []) == bool(TOOLS[name].uses.runs)


class JoinParams(Params):
    sources: list[str]
    into: str


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path, tmp_path.with_name("state"))


def test_rules_for_reading_and_writing_hold_for_every_path_of_a_new_tool(monkeypatch, folder):
    uses = Uses(reads=("sources",), writes=("into",))
    monkeypatch.setitem(TOOLS, "files/join", Tool("files/join", "", JoinParams, None, Risk.CHANGE, "", uses=uses))
    call = Call(0, "conductor", "files/join", {"sources": ["a", "./notes/b"], "into": "c"})

    action = ToolsTarget("conductor", "", Workspace()).action(call, folder)

    assert action == Action("conductor", "files/join", True, reads=("a", "notes/b"), writes=("c",))
    rules = [("files/read", "notes/**"), ("files/write", "c"), ("files/write", "a"), ("files/read", "c")]
    effects = [
        decide(action, [Rule(Effect.DENY, tool, pattern=glob)], Circumstances("auto")).effect for tool, glob in rules
    ]
    assert effects == ["deny", "deny", "allow", "allow"]


@pytest.mark.parametrize("changed", ["a", "b"])
def test_the_fingerprint_of_several_files_changes_with_any_of_them(folder, changed):
    before = folder.fingerprint("a", "b")
    assert folder.fingerprint("a", "b") == before
    (folder.root / changed).write_text("new")
    assert folder.fingerprint("a", "b") != before
