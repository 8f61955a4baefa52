"""An MCP server as the target `@mcp.NAME`."""

import json
from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from conductor.masking.results import holds_mask
from instructions.language import Call, Signature, UnknownName
from instructions.policy.actions import Action
from instructions.targets.base import Reach, Target
from instructions.targets.mcp import connections, schemas, servers
from instructions.targets.mcp.endpoints import PREFIX, Failure, Offer
from instructions.targets.mcp.models import McpServer
from instructions.tools.base import Result, StepContext, ToolError
from instructions.workspaces.folder import Folder

PARSE_SECONDS = 5
RETRY_AFTER = timedelta(seconds=5)


class McpTarget(Target):
    def __init__(self, server: McpServer, reach: Reach, targets: Iterable[Target]) -> None:
        self.name = PREFIX + server.name
        self.workspace = reach.workspace
        self.summary = "an MCP server, offline when last tried" if server.problem else "an MCP server"
        self._server = server
        self._targets = targets
        self._asked = False

    def signature(self, tool: str) -> Signature:
        return schemas.signature_of(f"@{self.name}::{tool}", self._offer(tool))

    def tool_names(self) -> list[str] | None:
        return None if self._server.tools is None else list(self._server.tools)

    def describe(self) -> str:
        self._ask_server()
        lines = "\n".join(schemas.brief_line(tool, offer) for tool, offer in sorted(self._offers().items()))
        return (
            f"Tools of @{self.name}, called as @{self.name}::TOOL::{{JSON}}:\n{lines or 'It has none.'}\n\n"
            f"@conductor::describe::@{self.name}::TOOL explains one in full."
        )

    def describe_tool(self, tool: str) -> str:
        return schemas.explain_offer(f"@{self.name}::{tool}", self._offer(tool))

    def action(self, call: Call, folder: Folder | None) -> Action:
        offer = (self._server.tools or {}).get(call.tool)
        return Action(call.target, call.tool, changes=not (offer and offer["read_only"]), external=True)

    def run(self, call: Call, step: StepContext) -> Result:
        if self.action(call, None).changes and holds_mask(json.dumps(call.params)):
            raise ToolError(
                "Nothing was sent: the call holds a mask, which stands for a secret that you were not shown and could "
                "overwrite it. Leave that value alone, or ask the person to put it in."
            )
        server = self._server
        try:
            return connections.call(server.endpoint, call.tool, call.params, server.timeout_seconds, step.stop)
        except Failure as failure:
            raise ToolError(f"@{self.name} {failure}.") from None

    def is_slow(self, tool: str) -> bool:
        return True

    def _offer(self, tool: str) -> Offer:
        if self._server.problem or tool not in (self._server.tools or ()):
            self._ask_server()
        offers = self._offers()
        if tool not in offers:
            names = ", ".join(sorted(offers, key=lambda name: (name.lower() != tool.lower(), name))) or "none"
            raise UnknownName("unknown_tool", f"@{self.name} has no tool {tool[:80]}. Case matters. It has: {names}.")
        return offers[tool]

    def _offers(self) -> dict[str, Offer]:
        server = self._server
        if server.state == "ready":
            return dict(server.tools or {})
        others = [one for one in self._targets if not isinstance(one, McpTarget) or not one._server.problem]
        known = ", ".join(f"@{one.name}" for one in others if one.name != self.name)
        why = server.problem or "is still starting"
        raise UnknownName("target_offline", f"@{self.name} is offline: it {why}. Try later, or use one of: {known}.")

    def _ask_server(self) -> None:
        """Fetch its tools, once a message at most and not just after a failure. Inside a transaction, do not wait."""
        server = self._server
        just_failed = server.problem and server.checked_at and timezone.now() - server.checked_at < RETRY_AFTER
        if not (self._asked or just_failed):
            self._asked = True
            self._server = servers.check(server, 0 if connection.in_atomic_block else PARSE_SECONDS)


def mcp_targets(reach: Reach, targets: Iterable[Target]) -> Iterator[Target]:
    """`targets` are all those in reach, which an offline server suggests in its place."""
    if reach.workspace.pk:  # an unbound chat has no workspace, and must not be able to start a server
        for server in McpServer.objects.filter(enabled=True).order_by("name"):
            yield McpTarget(server, reach, targets)
