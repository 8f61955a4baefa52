from typing import Any

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe
from ninja import Router

from conductor import __version__
from conductor.access.auth import SCRIPTS
from conductor.runtime import processes, status, worker

router = Router(tags=["status"])


@router.get("/status", auth=SCRIPTS, response=dict[str, Any])
def get_status(request: HttpRequest) -> dict[str, Any]:
    """Workers, workspaces, browsers and what is under way."""
    workers = list(processes.alive().values("node", "host", "pid", "started_at"))
    sections = {name: value for section in status.sections() for name, value in section.items()}
    return {"version": __version__, "workers": workers} | sections


@require_safe
async def healthz(request: HttpRequest) -> JsonResponse:
    if worker.ready.is_set():
        return JsonResponse({"status": "ok"})
    return JsonResponse({"code": "starting", "message": "The worker is not ready."}, status=503)
