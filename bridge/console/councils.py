"""Asking a council, and its answers side by side."""

import uuid
from typing import Any

from django import forms
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from bridge.browsers.sites import site_of
from bridge.console import attention
from bridge.console.layout import show
from bridge.councils.convening import Terms, ask_council, usual_platforms
from bridge.councils.outcome import outcome_of
from bridge.councils.sitting import Sitting
from bridge.rounds.asking import Ask
from bridge.rounds.models import SITTING, Council, Round
from conductor.console.actions import STEER, actor_of, require, showing_refusals

MOST_LISTED = 20
HEAD_CHARACTERS = 140


class CouncilForm(forms.Form):
    task = forms.CharField(widget=forms.Textarea({"rows": 6}), error_messages={"required": "Write the task first."})
    platforms = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, error_messages={"required": "Choose two sites or more."}
    )
    review = forms.BooleanField(required=False)
    # So that a form that is sent twice asks once.
    key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid.uuid4)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        sites = usual_platforms()
        self.fields["platforms"].choices = [(site, site_of(site).label) for site in sites]  # type: ignore[attr-defined]
        self.initial["platforms"] = sites


def councils(request: HttpRequest) -> HttpResponse:
    require(request, "bridge.view_council")
    form = CouncilForm()
    if request.method == "POST":
        require(request, STEER)
        form = CouncilForm(request.POST)
    if form.is_valid():
        given = form.cleaned_data
        ask = Ask(
            given["task"].replace("\r\n", "\n"), actor_of(request), host="console", idempotency_key=given["key"].hex
        )
        with showing_refusals(request):
            return redirect("console:council", ask_council(ask, Terms(given["platforms"], review=given["review"])).pk)
    heads = Round.objects.filter(council=OuterRef("pk")).order_by("pk").values(head=Left("task", HEAD_CHARACTERS + 1))
    rows = Council.objects.annotate(head=Subquery(heads[:1])).order_by("-pk")[:MOST_LISTED]
    return show(request, "councils", "Councils", form=form, rows=rows)


def council(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "bridge.view_council")
    row = get_object_or_404(Council.objects.select_related("batch"), pk=pk)
    outcome, sitting = outcome_of(row), Sitting(row)
    places = {place.number: place for place in outcome.ranking or ()}
    reviews = {review.number: review for review in outcome.reviews}
    columns: list[dict[str, Any]] = [
        {
            "answer": answer,
            "round": sitting.answers.get(answer.number),
            "place": places.get(answer.number),
            "review": reviews.get(answer.number),
            "review_round": sitting.reviews.get(answer.number),
        }
        for answer in outcome.answers
    ]
    if row.state not in SITTING:  # so that no empty column parts two answers
        columns.sort(key=lambda column: column["answer"].reply is None)
    may_see = outcome.consent_id and request.user.has_perm("conductor.view_consent")
    cards = attention.first_cards()[0] if may_see else []
    return show(
        request,
        "council",
        str(row).capitalize(),
        row=row,
        outcome=outcome,
        columns=columns,
        first=next(iter(sitting.rounds), None),
        summary_round=sitting.summary,
        is_sitting=row.state in SITTING,
        cards=[card for card in cards if outcome.consent_id in card.ids],
    )
