"""The targets that a conversation may reach."""

from collections.abc import Iterable, Iterator

from conductor.hooks import Hook
from instructions.conversations.models import Binding
from instructions.language import Signature, UnknownName
from instructions.targets.base import Reach, Target
from instructions.targets.mcp.target import mcp_targets
from instructions.targets.nodes import node_targets
from instructions.targets.tools import ToolsTarget
from instructions.tools.base import ToolError
from instructions.workspaces.models import Workspace

providers: Hook[[Reach], Iterable[Target]] = Hook()
"""Each yields a family of targets that a higher app adds."""


class Targets:
    """The targets in one message's reach. A name means the same target for all of that message's steps."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._found: dict[str, Target] = {}

    def __iter__(self) -> Iterator[Target]:
        yield ToolsTarget("conductor", "this machine", self._reach.workspace)
        yield from mcp_targets(self._reach, self)
        yield from node_targets(self._reach)
        for provider in providers:
            yield from provider(self._reach)

    def find(self, name: str, placed: Workspace | None = None) -> Target:
        """`placed` is the workspace chosen for the step at ingest. Raises UnknownName if the name leads elsewhere."""
        if name not in self._found:
            target = next((target for target in self if target.name == name), None)
            if target is None:
                known = ", ".join(f"@{target.name}" for target in self)
                raise UnknownName("unknown_target", f"There is no target @{name[:80]} in reach. Use one of: {known}.")
            self._found[name] = target.place([placed] if placed else [one.workspace for one in self._found.values()])
        if placed and self._found[name].workspace != placed:
            raise UnknownName("target_moved", f"@{name} no longer leads to {placed}, where this step was to run.")
        return self._found[name]

    def signature(self, target: str, tool: str) -> Signature:
        return self.find(target).signature(tool)


def describe_target(conversation_id: int, step_workspace: Workspace, name: str) -> str:
    binding = Binding.objects.filter(conversation=conversation_id).first()
    workspace = binding.workspace if binding and binding.workspace else step_workspace
    targets = Targets(Reach(workspace, binding))
    if not name:
        lines = "\n".join(f"- @{target.name}: {target.summary}" for target in targets)
        return f"Targets:\n{lines}\n\n@conductor::describe::NAME explains one tool, or one @target."
    name, _, tool = (part.strip() for part in name.partition("::"))
    try:
        target = targets.find(name.lower())
        return target.describe_tool(tool) if tool else target.describe()
    except UnknownName as error:
        raise ToolError(error.message) from None
