from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.urls import URLPattern, path
from django.views.decorators.http import require_http_methods

from bridge.console import attention, dashboard, live, playground, timeline

READ, WRITE = ["GET", "HEAD"], ["POST"]


def page(route: str, view: Callable[..., Any], name: str, methods: list[str] = READ, **options: Any) -> URLPattern:
    return path(route, admin.site.admin_view(require_http_methods(methods)(view)), options, name)


app_name = "console"
urlpatterns = [
    page("", dashboard.dashboard, "dashboard"),
    page("pause/", dashboard.pause_everything, "pause", WRITE, resume=False),
    page("resume/", dashboard.pause_everything, "resume", WRITE, resume=True),
    page("approvals/", attention.approvals, "approvals"),
    page("approvals/<int:pk>/", attention.approval, "approval"),
    page("instructions/conversation/<int:pk>/", timeline.timeline, "timeline"),
    page("playground/", playground.playground, "playground", READ + WRITE),
    page("playground/<int:pk>/", playground.playground, "played"),
    path("changes/", live.changes, name="changes"),
]
