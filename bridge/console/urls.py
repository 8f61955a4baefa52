from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods

from bridge.console import (
    attention,
    board,
    connector,
    councils,
    dashboard,
    handover,
    live_updates,
    playground,
    previews,
    reviewing,
    search,
    site_files,
    sites,
    timeline,
    trying,
)

READ, WRITE = ["GET", "HEAD"], ["POST"]


def page(route: str, view: Callable[..., Any], name: str, methods: list[str] = READ, **options: Any) -> URLPattern:
    return path(route, admin.site.admin_view(require_http_methods(methods)(view)), options, name)


app_name = "console"
urlpatterns = [
    page("", dashboard.dashboard, "dashboard"),
    page("search/", search.search, "search"),
    page("pause/", dashboard.pause_everything, "pause", WRITE, resume=False),
    page("resume/", dashboard.pause_everything, "resume", WRITE, resume=True),
    page("approvals/", attention.approvals, "approvals"),
    page("approvals/<int:pk>/", attention.approval, "approval"),
    page("instructions/conversation/<int:pk>/", timeline.timeline, "timeline"),
    page("instructions/conversation/<int:pk>/patch/", reviewing.conversation_patch, "conversation_patch"),
    page("instructions/conversation/<int:pk>/handover/", handover.handover, "handover", READ + WRITE),
    page("instructions/message/<int:pk>/changes/", reviewing.changes, "message_changes"),
    page("instructions/message/<int:pk>/diff/", reviewing.inline_diff, "message_diff"),
    page("instructions/message/<int:pk>/patch/", reviewing.message_patch, "message_patch"),
    page("instructions/message/<int:pk>/undo/", reviewing.plan, "undo", READ + WRITE, verb="undo"),
    page("instructions/message/<int:pk>/redo/", reviewing.plan, "redo", READ + WRITE, verb="redo"),
    page("instructions/job/<int:pk>/preview/", previews.preview, "preview", WRITE),
    page("bridge/site/", sites.sites, "sites"),
    page("bridge/site/<int:pk>/reset-budget/", sites.reset_budget, "reset_budget", WRITE),
    page("bridge/site/<int:pk>/reset/", sites.reset, "reset_site", WRITE),
    page("bridge/site/import/", site_files.import_site, "import_site", READ + WRITE),
    page("bridge/site/export/<slug:platform>/", site_files.export_site, "export_site"),
    page("bridge/site/remove/<slug:platform>/", site_files.remove_site, "remove_site", WRITE),
    page("board/", board.board, "board"),
    page("board/try-sites/", board.try_sites, "try_sites", WRITE),
    page("bridge/task/<int:pk>/", board.task, "task"),
    page("councils/", councils.councils, "councils", READ + WRITE),
    page("bridge/council/<int:pk>/", councils.council, "council"),
    page("connector/", connector.connector, "connector"),
    page("connector/request/", connector.answer_request, "connector_request", WRITE),
    page("connector/deny/", connector.deny_requests, "connector_deny", WRITE),
    page("connector/secret/", connector.make_secret, "connector_secret", WRITE),
    page("connector/<int:pk>/revoke/", connector.revoke, "connector_revoke", WRITE),
    page("checks/", sites.check, "check", WRITE),
    page("checks/<int:pk>/stop/", sites.stop, "stop_check", WRITE),
    page("instructions/policyrule/try/", trying.try_rules, "try_rules", READ + WRITE),
    page("playground/", playground.playground, "playground", READ + WRITE),
    page("playground/<int:pk>/", playground.playground, "played"),
    path("changes/", live_updates.changes, name="changes"),
]
