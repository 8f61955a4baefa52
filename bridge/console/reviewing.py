"""The pages that show what a message changed, and that undo or redo it after showing the plan."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from bridge.console.layout import show
from conductor.console.actions import STEER, actor_of, go_back, require, showing_refusals
from conductor.errors import Conflict, Refusal
from conductor.masking.results import mask
from conductor.text.counting import counted
from instructions.conversations.admin import timeline_url
from instructions.conversations.models import Conversation
from instructions.pipeline.models import Message
from instructions.pipeline.reviewing import Diff, conversation_diff, message_diff
from instructions.pipeline.undoing import Undone, redo_message, undo_message
from instructions.undo.models import Change
from instructions.workspaces.env_files import learn_secrets

VIEW = "instructions.view_conversation"
FILES_A_PAGE = 1000
INLINE_CHARACTERS = 20_000
PAGE_CHARACTERS = 1_000_000
# What needs the person's attention comes first.
HEADINGS = {"lost": "Cannot come back", "keep": "To be kept", "remove": "To be removed", "restore": "To be restored"}


def changes(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, VIEW)
    message = _message(pk)
    files = Change.objects.filter(checkpoint__instruction__message=message).order_by("pk")
    page = Paginator(files, FILES_A_PAGE).get_page(request.GET.get("page"))
    diff = _shown_diff(request, message, PAGE_CHARACTERS)
    return show(request, "changes", f"What message {pk} changed", row=message, files=page, back=_back(message), **diff)


def inline_diff(request: HttpRequest, pk: int) -> HttpResponse:
    """The timeline loads this when it comes into view, since a diff runs git, perhaps on another machine."""
    require(request, VIEW)
    message = _message(pk)
    context = {"row": message, "inline": True} | _shown_diff(request, message, INLINE_CHARACTERS)
    return render(request, "console/parts/diff.html", context)


def message_patch(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, STEER)
    message = _message(pk)
    return _download(request, f"message-{pk}.patch", partial(message_diff, message), _back(message))


def conversation_patch(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, STEER)
    get_object_or_404(Conversation, pk=pk)
    return _download(request, f"chat-{pk}.patch", partial(conversation_diff, pk), timeline_url(pk))


def plan(request: HttpRequest, pk: int, verb: str) -> HttpResponse:
    """Show the plan. Posted with the plan's hash, carry it out, or show the new plan if it has changed meanwhile."""
    require(request, STEER)
    message, and_later = _message(pk), "later" in request.GET
    use_case: Callable[..., Undone] = undo_message if verb == "undo" else redo_message
    act = partial(use_case, message, actor=actor_of(request), and_later=and_later)
    context: dict[str, Any] = {"verb": verb, "and_later": and_later, "back": _back(message, request)}
    with showing_refusals(request):
        planned = act(dry_run=True)
        if request.POST.get("plan") == planned.plan:
            _announce(request, verb, act(plan=planned.plan, **_choice(request, planned)))
            return go_back(request)
        if "plan" in request.POST:
            messages.warning(request, "Nothing was done: files changed while the plan was open. This is the new one.")
        rows = list(enumerate(planned.files))
        groups = {heading: [row for row in rows if row[1].action == action] for action, heading in HEADINGS.items()}
        choices = sum(file.choosable for file in planned.files) if verb == "undo" else 0
        context |= {"planned": planned, "groups": groups, "choices": choices}
    title = f"{verb.capitalize()} message {pk}{' and the later ones' if and_later else ''}"
    return show(request, "plan", title, **context)


def _message(pk: int) -> Message:
    return get_object_or_404(Message.objects.select_related("conversation").defer("raw_text", "reply"), pk=pk)


def _back(message: Message, request: HttpRequest | None = None) -> str:
    """The page whose link was followed, or else the timeline."""
    page = request.GET.get("next", "") if request else ""
    return page if page.startswith("/admin/") and page.isprintable() else timeline_url(message.conversation_id)


def _shown_diff(request: HttpRequest, message: Message, most_characters: int) -> dict[str, Any]:
    try:
        diff = message_diff(message)
    except Refusal as refusal:
        return {"problem": refusal.message}
    if message.workspace:
        learn_secrets(message.workspace)
    # Who may only look sees secrets masked, as in results.
    patch = diff.patch if request.user.has_perm(STEER) else mask(diff.patch)
    cut = len(patch) > most_characters
    return {"patch": patch[:most_characters], "cut": cut, "omitted": diff.omitted, "mixed": diff.mixed}


def _download(request: HttpRequest, name: str, make: Callable[[], Diff], back: str) -> HttpResponse:
    with showing_refusals(request):
        diff = make()
        if not diff.patch:
            raise Conflict("no_patch", "There is no change that a patch can hold.")
        # git apply skips what comes before the first file.
        head = "".join(f"# Not in this patch (too large, or never captured): {path!r}\n" for path in diff.omitted)
        head += "".join(f"# May hold someone else's changes too: {path!r}\n" for path in diff.mixed)
        headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
        return HttpResponse(head + diff.patch, "text/x-diff; charset=utf-8", headers=headers)
    return redirect(back)


def _choice(request: HttpRequest, planned: Undone) -> dict[str, list[str]]:
    """Files are posted by their place in the plan, since a form would alter a name with a line break in it."""
    ticked = set(request.POST.getlist("choose"))
    paths = [file.path for place, file in enumerate(planned.files) if file.choosable and {"all", str(place)} & ticked]
    return {"choose": paths} if paths else {}


def _announce(request: HttpRequest, verb: str, outcome: Undone) -> None:
    counts = Counter({(file.workspace, file.path): file.action for file in outcome.files}.values())
    words = {"restore": "restored", "remove": "removed", "keep": "kept", "lost": "lost"}
    done = ", ".join(f"{counted(counts[action], 'file')} {word}" for action, word in words.items() if counts[action])
    if outcome.complete:
        messages.success(
            request, f"{verb.capitalize()}ne: {done}." if done else outcome.note or "Nothing had to change."
        )
    else:
        messages.warning(request, f"The {verb} is incomplete: {done or 'nothing changed'}. Each file says why.")
