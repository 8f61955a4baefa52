"""The first page: what needs a person, what is at work, and how the parts are doing."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from bridge.browsers import connections, export
from bridge.browsers.models import Browser
from bridge.console import attention, chart
from bridge.console.layout import show
from bridge.console.sites import site_views
from bridge.console.trouble import SEES_ALL, runs_long
from bridge.deliveries.undelivered import needs_a_person, undelivered
from bridge.rounds.models import CYCLING, Cycle, Round
from bridge.rounds.status import active_rounds
from conductor.console.actions import STEER, actor_of, go_back, require, showing_refusals
from conductor.console.listing import first_of, rows_wanted
from conductor.runtime import processes
from conductor.system import places
from instructions.conversations import holds
from instructions.conversations.models import Binding
from instructions.nodes.online import survey
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.status import running_jobs, running_steps
from instructions.sandbox.probe import probe

CARDS = 3
ROWS = 8


def dashboard(request: HttpRequest) -> HttpResponse:
    may = request.user.has_perm
    context: dict[str, Any] = attention.needs(request, most_cards=CARDS) | {
        "paused": holds.everything_is_paused(),
        "sees_all": request.user.has_perms(SEES_ALL),
        "workers": processes.alive().order_by("node", "pk"),
        "offline": [node for node, online in survey() if not online],
        "sandbox": probe(),
        "sites": [view for view in site_views() if view.failures or not view.is_off],
    }
    if may("bridge.view_browser"):
        context |= {"browsers": connections.connected().order_by("pk"), "start": _first_steps()}
    if may("instructions.view_conversation"):
        context |= _work(request, context["blocked_rounds"].rows) | {"chart": chart.runs_by_outcome()}
    return show(request, "dashboard", "Dashboard", **context)


def pause_everything(request: HttpRequest, resume: bool) -> HttpResponse:
    require(request, STEER)
    with showing_refusals(request):
        (holds.resume if resume else holds.pause)(None, actor=actor_of(request))
        messages.success(request, "Resumed." if resume else "Paused. Steps that are running run to their end.")
    return go_back(request)


def _first_steps() -> dict[str, Any] | None:
    """A newcomer's three steps, until all are done."""
    done = {
        "browser": Browser.objects.exists(),
        "binding": Binding.objects.exists(),
        "run": Instruction.objects.filter(state=Instruction.State.SUCCEEDED).exists(),
    }
    if all(done.values()):
        return None
    folder = places.as_picked(export.stable_folder())
    return done | {"done": sum(done.values()), "folder": folder}


def _work(request: HttpRequest, blocked: list[tuple[Round, object]]) -> dict[str, Any]:
    """What is under way, oldest first, without what `trouble` lists."""
    listed = Message.objects.select_related("conversation", "workspace").defer("raw_text", "reply", "errors")
    lists: dict[str, QuerySet[Any]] = {
        "running": running_steps().exclude(runs_long()),
        "under_way": listed.filter(settled_at=None).exclude(pk__in=running_steps().values("message")).order_by("pk"),
        "jobs": running_jobs(),
        "rounds": active_rounds().exclude(pk__in=[round.pk for round, _ in blocked]),
        "cycles": Cycle.objects.filter(state__in=CYCLING).select_related("conversation").order_by("pk"),
    }
    if request.user.has_perm("bridge.view_delivery"):
        lists["sending"] = undelivered().exclude(needs_a_person())
    found = {name: first_of(rows, rows_wanted(request, ROWS)) for name, rows in lists.items()}
    steps = Instruction.objects.select_related("message__conversation")
    finished = steps.exclude(finished_at=None).defer("result", "error", "message__raw_text", "message__reply")
    return found | {"at_work": any(found.values()), "latest": finished.order_by("-pk")[:ROWS]}
