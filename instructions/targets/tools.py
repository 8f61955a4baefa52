"""Conductor's own tools, in one workspace, as a target."""

import functools
from collections.abc import Sequence
from importlib import import_module
from posixpath import normpath
from typing import Any

from pydantic import ValidationError

from conductor.db.fields import explain
from instructions.language import Call, Signature, UnknownName
from instructions.policy.actions import Action
from instructions.targets.base import Target
from instructions.tools.base import TOOLS, Pending, Preview, Result, Risk, StepContext, Tool, Uses, paths_in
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

    def tool_names(self) -> Sequence[str]:
        return list(TOOLS)

    def describe(self) -> str:
        return brief_tools()

    def action(self, call: Call, folder: Folder | None) -> Action:
        tool = TOOLS[call.tool]
        uses, params = tool.uses, vars(tool.params.model_validate(call.params))

        def spellings(names: Sequence[str]) -> tuple[str, ...]:
            paths = paths_in(params, names)
            return tuple(one for path in paths for one in (folder.spellings(path) if folder else [normpath(path)]))

        cwd = spellings([uses.cwd]) if uses.cwd else ()
        return Action(
            call.target,
            call.tool,
            changes=tool.risk == Risk.CHANGE,
            command=params[uses.runs] if uses.runs else None,
            cwd=cwd[-1] if cwd else ".",
            reads=spellings(uses.reads),
            writes=spellings(uses.writes),
            lists=spellings(uses.lists),
            network=params.get("network", False),
            terminal=params.get("terminal", False),
            unsandboxed=not params.get("sandbox", True),
            read_only=params.get("read_only"),
        )

    def uses(self, tool: str) -> Uses:
        return TOOLS[tool].uses

    def run(self, call: Call, step: StepContext) -> Result:
        tool = TOOLS[call.tool]
        if not tool.takes_checkpoint:
            step.take_checkpoint()
        return tool.run(tool.params.model_validate(call.params), step)

    def preview(self, call: Call, folder: Folder, pending: Pending) -> Preview | None:
        tool = TOOLS[call.tool]
        return tool.preview(tool.params.model_validate(call.params), folder, pending) if tool.preview else None

    def is_slow(self, tool: str) -> bool:
        return TOOLS[tool].slow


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
        command=tool.uses.runs,
        paths=tool.uses.paths,
        schema=tool.params.model_json_schema(),
        check=check,
        example=tool.example,
    )
