from functools import partial

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.urls import reverse

from conductor.consent import deciding
from conductor.consent.models import Consent
from conductor.console import markup
from conductor.console.actions import DECIDE, WIDEN, actor_of, require, row_action
from conductor.console.bases import RecordAdmin, column
from conductor.db.fields import storable
from conductor.errors import Invalid

REASON_CHARACTERS = 2000


@admin.register(Consent)
class ConsentAdmin(RecordAdmin):
    about = "Every question that was put to a person, and its answer."
    when_empty = "Nothing has asked for your approval yet."
    list_display = ["action", "step", "origin", "answer", "decided_by", "when"]
    list_filter = ["state"]
    action = column("action", markup.code, "title")
    answer = column("answer", markup.pill, "state")
    when = column("when", partial(markup.moment, style="exact"), "dated_at")
    dated_by = "dated_at"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Consent]:
        return Consent.objects.defer("detail").annotate(dated_at=Coalesce("decided_at", "created_at"))

    def step(self, consent: Consent) -> str:
        return (
            markup.step_link(consent.subject, f"step {consent.subject}")
            if consent.kind == "step" and consent.subject
            else ""
        )

    def page_of(self, row: Consent) -> str:
        return reverse("console:approval", args=[row.pk])

    @row_action(DECIDE)
    def grant(self, request: HttpRequest, consent: Consent) -> str:
        choice = request.POST.get("choice", "")
        if choice not in deciding.NARROW:
            require(request, WIDEN)
        deciding.grant(consent, choice, actor=actor_of(request), also=_shown(request))
        return "Approved."

    @row_action(DECIDE)
    def deny(self, request: HttpRequest, consent: Consent) -> str:
        reason = storable(request.POST.get("reason", "").strip())
        if len(reason) > REASON_CHARACTERS:
            raise Invalid("invalid", f"A reason may have {REASON_CHARACTERS:,} characters at most.")
        deciding.deny(consent, reason, actor=actor_of(request), also=_shown(request))
        return "Denied."


def _shown(request: HttpRequest) -> list[int]:
    """The consents on the card whose button was pressed."""
    try:
        return [int(pk) for pk in request.POST.get("shown", "").split()]
    except ValueError:
        raise Invalid("invalid", "That form is damaged. Reload the page.") from None
