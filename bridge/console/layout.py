"""What the console's own pages share: the frame around them, and the sidebar."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse

from conductor.consent.models import Consent
from instructions.pipeline.consent import cards

# An entry is a title and an icon, then either `app.model`, or a console page and the permission that it needs.
SIDEBAR: dict[str, list[tuple[str, ...]]] = {
    "": [
        ("Dashboard", "space_dashboard", "dashboard", ""),
        ("Approvals", "task_alt", "approvals", "conductor.view_consent"),
        ("Conversations", "forum", "instructions.conversation"),
        ("Search", "search", "search", "instructions.view_conversation"),
        ("Playground", "science", "playground", "instructions.steer_message"),
    ],
    "Set up": [
        ("Policy", "policy", "instructions.policyrule"),
        ("Workspaces", "folder", "instructions.workspace"),
        ("Bindings", "link", "instructions.binding"),
        ("Browsers", "extension", "bridge.browser"),
        ("Sites", "language", "bridge.site"),
        ("MCP servers", "hub", "instructions.mcpserver"),
        ("Connector", "cable", "connector", "bridge.view_connectorgrant"),
    ],
    "Team": [
        ("Roles", "groups", "bridge.role"),
        ("Task board", "view_kanban", "board", "bridge.view_task"),
        ("Councils", "diversity_3", "councils", "bridge.view_council"),
    ],
    "Local agents": [
        ("Rounds", "sync_alt", "bridge.round"),
        ("Tasks", "checklist", "bridge.task"),
        ("All councils", "groups_3", "bridge.council"),
        ("Cycles", "cycle", "bridge.cycle"),
        ("Threads", "tag", "bridge.thread"),
        ("Orphans", "link_off", "bridge.orphan"),
        ("Host rules", "verified_user", "bridge.hostrule"),
    ],
    "Records": [
        ("Journal", "history", "conductor.journalentry"),
        ("Messages", "chat", "instructions.message"),
        ("Instructions", "terminal", "instructions.instruction"),
        ("Consents", "fact_check", "conductor.consent"),
        ("Deliveries", "outbox", "bridge.delivery"),
        ("Jobs", "manufacturing", "instructions.job"),
    ],
    "Access": [
        ("Tokens", "key", "conductor.token"),
        ("Users", "person", "auth.user"),
        ("Groups", "group", "auth.group"),
    ],
}
FOLDED = ("Local agents", "Records", "Access")


def show(request: HttpRequest, page: str, title: str, **context: Any) -> HttpResponse:
    context |= admin.site.each_context(request) | {"title": title}
    return TemplateResponse(request, f"console/{page}.html", context)


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    groups = []
    for title, entries in SIDEBAR.items():
        items = [item for entry in entries if (item := _item(request, *entry))]
        groups.append({"title": title, "items": items, "collapsible": title in FOLDED})
    return groups


def _item(request: HttpRequest, title: str, icon: str, place: str, permission: str = "") -> dict[str, Any] | None:
    app, _, model = place.rpartition(".")
    if app:
        permission = f"{app}.view_{model}"
    if permission and not request.user.has_perm(permission):
        return None
    item: dict[str, Any] = {"title": title, "icon": icon}
    item["link"] = reverse(f"admin:{app}_{model}_changelist" if app else f"console:{place}")
    if place == "approvals":
        item["waiting"] = len(cards.group(Consent.objects.filter(state=Consent.State.PENDING)))
    return item
