"""Other machines as targets: `@NAME` is one node, and `@pool.NAME` any live node of a group."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.db.models import Count

from conductor.runtime.tasks import SERVER_NODE
from instructions.language import Signature, UnknownName
from instructions.nodes.models import POOL, Node
from instructions.nodes.online import survey
from instructions.policy.rules import Effect, Rule, is_for_target
from instructions.targets.base import Reach, Target
from instructions.targets.tools import ToolsTarget
from instructions.workspaces.models import Workspace


class NodeTarget(ToolsTarget):
    def __init__(self, name: str, summary: str, node: Node) -> None:
        super().__init__(name, summary, node.workspace)
        self.node = node

    def describe(self) -> str:
        return f"@{self.name} is {self.summary}. Its tools:\n{super().describe()}"

    def rules(self, stored: Sequence[Rule]) -> Sequence[Rule]:
        """Rules for any of this node's names apply. Of those for @conductor, only deny, ask and looking rules do."""
        return [replace(rule, extends_to=self.name) if self._inherits(rule) else rule for rule in stored]

    def _inherits(self, rule: Rule) -> bool:
        everywhere = rule.effect != Effect.ALLOW or rule.looking
        names = [SERVER_NODE, *self.node.targets] if everywhere else self.node.targets
        return any(is_for_target(rule, name) for name in names)


class PoolTarget(NodeTarget):
    def __init__(self, name: str, members: Sequence[Node]) -> None:
        super().__init__(name, f"one of {', '.join(f'@{node.name}' for node in members)} for a message", members[0])
        self._members = members

    def place(self, preferred: Sequence[Workspace]) -> Target:
        chosen = next((node for place in preferred for node in self._members if node.workspace == place), None)
        return NodeTarget(self.name, self.summary, chosen or self._least_busy())

    def _least_busy(self) -> Node:
        places = Workspace.objects.filter(pk__in=[node.workspace_id for node in self._members])
        busy = places.filter(instruction__state__in=("queued", "running")).annotate(steps=Count("instruction"))
        steps = dict(busy.values_list("pk", "steps"))
        return min(self._members, key=lambda node: (steps.get(node.workspace_id, 0), random.random()))


class OfflineTarget(ToolsTarget):
    def __init__(self, name: str, workspace: Workspace, online: Sequence[str]) -> None:
        super().__init__(name, "offline", workspace)
        self._others = ", ".join(f"@{other}" for other in (SERVER_NODE, *online))

    def signature(self, tool: str) -> Signature:
        raise UnknownName("target_offline", self.describe())

    def describe(self) -> str:
        return f"@{self.name} is offline. Use one of: {self._others}."


def node_targets(reach: Reach) -> Iterator[Target]:
    """A binding reaches the nodes that it lists, by name or by pool. A script without one reaches them all."""
    listed = set(reach.binding.nodes) if reach.binding else None
    if listed == set():
        return
    live: dict[str, list[Node]] = {}
    for node, online in survey():
        if listed is None or listed.intersection(node.targets):
            for name in node.targets:
                live.setdefault(name, []).extend([node] if online else [])
    names = sorted(live, key=lambda name: (name.startswith(POOL), name))
    for name in names:
        if not (members := live[name]):
            yield OfflineTarget(name, reach.workspace, [other for other in names if live[other]])
        elif name.startswith(POOL):
            yield PoolTarget(name, members)
        else:
            yield NodeTarget(name, f"another machine, in {members[0].workspace.path}", members[0])
