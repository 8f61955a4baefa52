from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

import bridge.browsers.api
import bridge.deliveries.api
import bridge.relay.api
import bridge.rounds.api
import bridge.rounds.threads_api
import conductor.access.api
import conductor.consent.api
import conductor.journal.api
import conductor.runtime.api
import instructions.pipeline.api
import instructions.policy.api
import instructions.targets.mcp.api
from conductor.access.views import sign_in
from conductor.rest import make_api

api = make_api()
for subject in (
    instructions.pipeline.api,
    instructions.policy.api,
    instructions.targets.mcp.api,
    bridge.relay.api,
    bridge.rounds.api,
    bridge.rounds.threads_api,
    bridge.deliveries.api,
    bridge.browsers.api,
    conductor.consent.api,
    conductor.access.api,
    conductor.journal.api,
    conductor.runtime.api,
):
    api.add_router("", subject.router)

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("healthz", conductor.runtime.api.healthz),
    path("signin/<str:code>/", sign_in),
    path("admin/", include("bridge.console.urls")),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
]
