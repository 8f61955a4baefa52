"""Conductor's own tools, in one workspace, as a target."""

import functools
import posixpath
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from conductor.fields import explain
from instructions.language import Call, Signature, UnknownName
from instructions.policy.rule_text import is_for
from instructions.policy.values import Action, Rule
from instructions.targets.base import Target
from instructions.tools.base import TOOLS, Pending, Preview, Result, Risk, StepContext, Tool
from instructions.tools.describe import brief_tools
from instructions.workspaces.folder import Folder
from instructions.workspaces.models import Workspace

# Importing a tool's module registers it.
for module in ("artifacts", "describe", "exec", "files", "jobs.tools", "status"):
    import_module(f"instructions.tools.{module}")


class ToolsTarget(Target):
    uses_files = True

    def __init__(self, name: str, summary: str, workspace: Workspace) -> None:
        self.name = name
        self.summary = summary
        self.workspace = workspace

    def signature(self, tool: str) -> Signature:
        if tool not in TOOLS:
            raise UnknownName("unknown_tool", f"There is no tool {tool[:80]}. Use one of: {', '.join(sorted(TOOLS))}.")
        return _signature(TOOLS[tool])

    def describe(self) -> str:
        return brief_tools()

    def action(self, call: Call, folder: Folder | None) -> Action:
        tool = TOOLS[call.tool]
        params = tool.params.model_validate(call.params)
        written = [path for name in tool.paths if (path := getattr(params, name)) is not None]
        paths = [one for path in written for one in (folder.spellings(path) if folder else [posixpath.normpath(path)])]
        changes = tool.risk == Risk.CHANGE
        if tool.command is None:
            return Action(call.target, call.tool, changes, paths=tuple(paths))
        return Action(
            call.target,
            call.tool,
            changes,
            command=getattr(params, tool.command),
            cwd=paths[-1] if paths else ".",
            network=getattr(params, "network", False),
            unsandboxed=not getattr(params, "sandbox", True),
        )

    def run(self, call: Call, step: StepContext) -> Result:
        tool = TOOLS[call.tool]
        return tool.run(tool.params.model_validate(call.params), step)

    def preview(self, call: Call, folder: Folder, pending: Pending) -> Preview | None:
        tool = TOOLS[call.tool]
        return tool.preview(tool.params.model_validate(call.params), folder, pending) if tool.preview else None

    def is_slow(self, tool: str) -> bool:
        return TOOLS[tool].slow


def check_rule_can_match(rule: Rule) -> list[str]:
    if rule.target != "conductor":
        return []
    named = [tool for name, tool in TOOLS.items() if is_for(rule, rule.target, name)]
    if not named:
        return [f"No tool matches {rule.tool}. The tools are: {', '.join(sorted(TOOLS))}."]
    roots = Workspace.objects.values_list("path", flat=True)
    if not any(tool.command for tool in named) and any(rule.pattern.startswith(f"{root}/") for root in roots):
        return ["A path glob is relative to the workspace. Leave the workspace's own path out."]
    return []


@functools.cache
def _signature(tool: Tool) -> Signature:
    def check(params: dict[str, Any]) -> list[str]:
        try:
            tool.params.model_validate(params)
        except ValidationError as error:
            return [explain(error.errors())]
        return []

    return Signature(
        main=tool.main,
        text=tool.text,
        command=tool.command,
        paths=tool.paths,
        schema=tool.params.model_json_schema(),
        check=check,
        example=tool.example,
    )
