"""One search over chats, commands and changed files."""

from dataclasses import replace
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from bridge.console.layout import show
from bridge.rounds.models import TEXT_FIELDS, Round
from conductor.console.actions import require
from conductor.console.listing import Listing, first_of, rows_wanted
from conductor.db.searching import terms_of, with_key
from conductor.errors import Refusal
from instructions.conversations.finding import named
from instructions.conversations.models import Conversation
from instructions.pipeline.finding import changed_files, steps_saying
from instructions.pipeline.models import Instruction
from instructions.undo.models import Change

ROWS = 10
UNLISTED = ("result", "error", "message__raw_text", "message__reply")


def search(request: HttpRequest) -> HttpResponse:
    require(request, "instructions.view_conversation")
    query = request.GET.get("q", "")
    try:
        terms = terms_of(query)
    except Refusal as refusal:
        return show(request, "search", "Search", query=query, problem=refusal.message)
    found = _find(terms, rows_wanted(request, ROWS)) if terms else {}
    return show(request, "search", "Search", query=query, searched=bool(terms), any_found=any(found.values()), **found)


def _find(terms: list[str], most: int) -> dict[str, Listing]:
    step = "checkpoint__instruction"
    files = Change.objects.select_related(f"{step}__message__conversation", f"{step}__workspace")
    steps = Instruction.objects.select_related("message__conversation").defer(*UNLISTED)
    rounds = Round.objects.select_related("conversation").defer(*TEXT_FIELDS).order_by("-pk")
    return {
        "chats": _load(first_of(named(terms), most), Conversation.objects.select_related("binding__workspace")),
        "files": _load(_keys(changed_files(terms), most), files.defer(*(f"{step}__{name}" for name in UNLISTED))),
        "steps": _load(_keys(steps_saying(terms), most), steps),
        "rounds": first_of(rounds.filter(with_key(terms)), most),
    }


def _keys(rows: QuerySet[Any], most: int) -> Listing:
    """Only the keys, so that the database makes no join for the rows that it passes over."""
    return first_of(rows.values_list("pk", flat=True), most)


def _load(keys: Listing, rows: QuerySet[Any]) -> Listing:
    return replace(keys, rows=list(rows.filter(pk__in=keys.rows).order_by("-pk")))
