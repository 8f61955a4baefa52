from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from bridge.rounds import consents
from bridge.rounds.advancing import kill_round
from bridge.rounds.models import ACTIVE, TEXT_FIELDS, HostRule, Round
from bridge.rounds.status import active_rounds, blocked_rounds
from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import RecordAdmin, column
from conductor.errors import Conflict
from instructions.conversations.admin import ChatRecordAdmin


class ShownState(admin.SimpleListFilter):
    """A round's state as the list shows it. `blocked` is never stored."""

    title, parameter_name = "state", "state__exact"

    def lookups(self, request: HttpRequest, model_admin: object) -> list[tuple[str, str]]:
        return [("blocked", "Blocked"), *Round.State.choices]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        blocked = Q(pk__in=[round.pk for round in blocked_rounds(active_rounds())])
        return queryset.filter(blocked if self.value() == "blocked" else Q(state=self.value()) & ~blocked)


@admin.register(Round)
class RoundAdmin(ChatRecordAdmin):
    about = "A round is one task that a local agent or script put to a chat, and its answer."
    when_empty = "No rounds yet. `conductor ask` starts one."
    list_display = ["__str__", "outcome", "thread", "host", "chat", "when"]
    list_filter = [ShownState]
    search_fields = ["thread", "host"]
    search_help_text = "An id, thread or host"
    key_field = "key"
    unlisted = TEXT_FIELDS
    plain_texts = TEXT_FIELDS
    outcome = column("state", markup.pill, "shown_state")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        blocked = blocked_rounds(listing.result_list)
        for round in listing.result_list:
            round.shown_state = "blocked" if round in blocked else round.state
        return listing

    @row_action(STEER)
    def kill(self, request: HttpRequest, round: Round) -> str:
        if round.state not in ACTIVE:
            raise Conflict("finished", f"This round had already ended: it is {round.state}.")
        kill_round(round, actor=actor_of(request))
        return "The round is killed."


@admin.register(HostRule)
class HostRuleAdmin(RecordAdmin):
    about = "A host rule lets one local agent open conversations, and upload files from one folder, without asking."
    when_empty = "No host rules. Choosing “Always for this host and folder” on an approval saves one."
    journalled_by_use_cases = True
    nobody_may = ("add", "change")
    list_display = fields = ["host", "place", "opens_workspace", "saved"]
    place = column("folder", partial(markup.code, most=400), "folder")
    saved = column("saved", markup.moment, "created_at")

    def delete_model(self, request: HttpRequest, obj: HostRule) -> None:
        consents.remove_rule(obj, actor=actor_of(request))
