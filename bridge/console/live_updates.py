"""The long poll that tells an open page when to fetch itself again."""

from asgiref.sync import SyncToAsync
from django.contrib import admin
from django.contrib.auth import get_user
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from conductor.db.shortcuts import in_thread
from conductor.journal.models import JournalEntry
from conductor.runtime import wakeups

# A page is fetched again at least this often, since a wake-up may be lost and a job's output sends none.
POLL_SECONDS = 25


def version() -> str:
    """The newest journal entry's id. It changes with nearly all that a page shows, and a cluster agrees on it."""
    return str(JournalEntry.objects.order_by("-pk").values_list("pk", flat=True).first() or 0)


@never_cache
@require_GET
async def changes(request: HttpRequest) -> JsonResponse:
    """Answer when something may have changed since the version `after`."""

    def may_look() -> bool:
        request.user = get_user(request)
        return admin.site.has_permission(request)

    if not await in_thread(may_look):
        return JsonResponse({"code": "signed_out", "message": "Sign in to the console."}, status=403)
    with wakeups.subscription(wakeups.ATTENTION) as event:
        if await in_thread(version) == request.GET.get("after"):
            _release_thread()
            await wakeups.pause(event, POLL_SECONDS)
    return JsonResponse({"version": await in_thread(version)})


def _release_thread() -> None:
    """Free the thread that Django keeps for this request's middleware. Django starts another for the response."""
    context = SyncToAsync.thread_sensitive_context.get(None)
    if context and (executor := SyncToAsync.context_to_thread_executor.pop(context, None)):
        executor.shutdown(wait=False)
