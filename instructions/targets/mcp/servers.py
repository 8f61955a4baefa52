"""Saving, checking and removing servers."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from conductor.db.shortcuts import atomic, lock_name, release_connection
from conductor.errors import Invalid
from conductor.journal import writer as journal
from instructions.policy.models import PolicyRule
from instructions.policy.rules import Effect
from instructions.policy.stored_rules import remove_rule
from instructions.targets.mcp import connections
from instructions.targets.mcp.models import CONNECTION_FIELDS, SETTINGS, McpServer

CHECK_SECONDS = 30


@atomic
def save_server(draft: McpServer, *, actor: str) -> McpServer:
    """Add a server, or give the one of that name these settings."""
    try:
        draft.full_clean(validate_unique=False)
    except ValidationError as error:
        raise Invalid("bad_server", " ".join(error.messages)) from None
    lock_name("mcp server", draft.name)
    server = McpServer.objects.filter(name=draft.name).first() or McpServer(name=draft.name)
    changed = [name for name in SETTINGS if getattr(server, name) != getattr(draft, name)]
    if not changed:
        return server
    for name in changed:
        setattr(server, name, getattr(draft, name))
    if {*CONNECTION_FIELDS, "enabled"}.intersection(changed):
        server.revision += 1
        server.tools, server.problem, server.last_output, server.checked_at = None, "", "", None
    event = "mcpserver.changed" if server.pk else "mcpserver.added"
    server.save()
    journal.record(event, server, actor=actor, name=server.name, changed=",".join(changed))
    return server


def rules_allowing(server: McpServer) -> QuerySet[PolicyRule]:
    return PolicyRule.objects.filter(effect=Effect.ALLOW.value, target=f"mcp.{server.name}").order_by("pk")


@atomic
def remove_server(server: McpServer, *, actor: str) -> None:
    """Its allow rules go with it, or they would serve the next server of that name."""
    for rule in rules_allowing(server):
        remove_rule(rule, actor=actor)
    journal.record("mcpserver.removed", server, actor=actor, name=server.name)
    server.delete()


def check(server: McpServer, seconds: float = CHECK_SECONDS) -> McpServer:
    return check_all([server], seconds)[0]


def check_all(servers: Sequence[McpServer], seconds: float = CHECK_SECONDS) -> list[McpServer]:
    """Ask all for their tools at once, wait up to `seconds`, and return the rows. A slow one updates its row later."""
    endpoints = [server.endpoint for server in servers if server.enabled]
    release_connection()
    connections.refresh(endpoints, seconds)
    rows = McpServer.objects.in_bulk([server.pk for server in servers])
    return [rows.get(server.pk, server) for server in servers]
