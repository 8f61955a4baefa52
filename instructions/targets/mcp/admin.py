from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.html import format_html

from conductor.console import markup
from conductor.console.actions import actor_of, require, row_action, showing_refusals
from conductor.console.bases import ConsoleAdmin, column
from conductor.errors import Unavailable
from conductor.journal import writer as journal
from instructions.targets.mcp import importing, schemas, servers
from instructions.targets.mcp.forms import ImportForm, ServerForm
from instructions.targets.mcp.models import McpServer

ADD, CHANGE = "instructions.add_mcpserver", "instructions.change_mcpserver"


@admin.register(McpServer)
class McpServerAdmin(ConsoleAdmin):
    about = "Chats call these as @mcp.NAME. Their tools run outside the sandbox, so each asks until a rule allows it."
    when_empty = "No MCP servers yet. Add one, or import the mcpServers file of another program."
    journalled_by_use_cases = True
    form = ServerForm
    list_before_template = "console/parts/mcp_import_link.html"
    change_form_outer_before_template = "console/parts/mcp_connection.html"
    list_display = ["__str__", "status", "reached_at", "checked"]
    ordering = ["name"]
    fieldsets = [
        (None, {"fields": ["name", "enabled", "timeout_seconds"]}),
        ("Either a program on this machine", {"fields": ["command", "args", "env", "cwd"]}),
        ("Or a server over HTTP", {"fields": ["url", "headers"]}),
    ]
    reached_at = column("address", markup.code, "address")
    checked = column("checked", markup.moment, "checked_at")

    @admin.display(description="state")
    def status(self, server: McpServer) -> str:
        return format_html("{} {}", markup.pill(server.state), markup.visible(server.problem))

    def get_readonly_fields(self, request: HttpRequest, obj: McpServer | None = None) -> list[str]:
        return ["name"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: McpServer | None = None) -> Any:
        """Leave the connection's fields out for someone who may only view: Django would print their secrets."""
        return self.fieldsets[:1] if obj and not self.has_change_permission(request, obj) else self.fieldsets

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        offers = (context["original"] and context["original"].tools) or {}
        context["tools"] = "\n".join(schemas.brief_line(tool, offer) for tool, offer in sorted(offers.items()))
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: McpServer, form: object, change: bool) -> None:
        saved = servers.save_server(obj, actor=actor_of(request))
        obj.pk = saved.pk
        transaction.on_commit(lambda: _report(request, [saved]))

    def consequences(self, row: McpServer) -> list[str]:
        return [
            "Chats can no longer call it, and its settings and secrets are deleted.",
            *(f"This rule is removed with it: {rule}." for rule in servers.rules_allowing(row)),
            "Rules that deny or ask stay, and so do rules for several servers, such as mcp.*.",
        ]

    def delete_model(self, request: HttpRequest, obj: McpServer) -> None:
        servers.remove_server(obj, actor=actor_of(request))

    @row_action(CHANGE)
    def check_connection(self, request: HttpRequest, server: McpServer) -> str:
        journal.record("mcpserver.checked", server, actor=actor_of(request), name=server.name)
        server = servers.check(server)
        if server.state != "ready":
            raise Unavailable("target_offline", server.condition)
        return server.condition

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.import_view)
        return [path("import/", view, name="instructions_mcpserver_import"), *super().get_urls()]

    def import_view(self, request: HttpRequest) -> HttpResponse:
        require(request, ADD)
        require(request, CHANGE)
        form = ImportForm()
        if request.method == "POST":
            form = ImportForm(request.POST, request.FILES)
            if form.is_valid():
                with showing_refusals(request):
                    _report(request, importing.import_servers(form.cleaned_data["content"], actor=actor_of(request)))
                    return redirect("admin:instructions_mcpserver_changelist")
            for errors in form.errors.values():
                messages.error(request, " ".join(map(str, errors)))
        page = {
            "title": "Import MCP servers",
            "opts": self.opts,
            "form": ImportForm(initial={"text": form.data.get("text")}),
        }
        return TemplateResponse(request, "console/mcp_import.html", self.admin_site.each_context(request) | page)


def _report(request: HttpRequest, saved: list[McpServer]) -> None:
    for server in servers.check_all(saved):
        level = messages.SUCCESS if server.state in ("ready", "off") else messages.WARNING
        messages.add_message(request, level, server.condition)
