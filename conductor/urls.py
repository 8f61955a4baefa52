from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from conductor.access.views import sign_in
from conductor.web import error_pages
from conductor.web.rest import make_api
from conductor.web.status_api import healthz

api = make_api()
for subject in (
    "instructions.pipeline.api",
    "instructions.pipeline.log_api",
    "instructions.policy.api",
    "instructions.targets.mcp.api",
    "bridge.relay.api",
    "bridge.relay.changes_api",
    "bridge.relay.handover_api",
    "bridge.relay.jobs_api",
    "bridge.relay.names_api",
    "bridge.rounds.api",
    "bridge.rounds.roles.api",
    "bridge.councils.api",
    "bridge.tasks.api",
    "bridge.cycles.api",
    "bridge.threads.api",
    "bridge.toolcalls.api",
    "bridge.deliveries.api",
    "bridge.browsers.api",
    "bridge.checks.api",
    "bridge.adding.api",
    "bridge.grants.api",
    "conductor.consent.api",
    "conductor.access.api",
    "conductor.web.journal_api",
    "conductor.web.status_api",
):
    api.add_router("", f"{subject}.router")

handler400, handler403 = error_pages.bad_request, error_pages.forbidden
handler404, handler500 = error_pages.not_found, error_pages.failure

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("healthz", healthz),
    path("signin/<str:code>/", sign_in),
    path("admin/", include("bridge.console.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]
