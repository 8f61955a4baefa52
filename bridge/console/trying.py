"""The box on the rules page: what policy would decide about a command or a path. Nothing runs or is stored."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from conductor.console.actions import STEER, require
from conductor.runtime.tasks import SERVER_NODE
from instructions.conversations.models import Binding
from instructions.language import Call
from instructions.pipeline.assessing import Assessment, Assessor
from instructions.policy.models import PolicyRule
from instructions.policy.rules import EXEC, READ, WRITE
from instructions.targets.base import Reach
from instructions.workspaces.folder import PathRefused
from instructions.workspaces.guarded import folder_of
from instructions.workspaces.models import Workspace

CHATS_OFFERED = 50
MOST_CHARACTERS = 4000


class TrialForm(forms.Form):
    text = forms.CharField(
        max_length=MOST_CHARACTERS,
        error_messages={"required": "Type a command or a path first."},
        widget=forms.TextInput(
            {
                "class": "c-input c-mono c-grow",
                "aria-label": "A command or a path to try",
                "placeholder": "git push --force, or secrets/plan.txt",
                "autocomplete": "off",
                "spellcheck": "false",
            }
        ),
    )
    place = forms.ChoiceField(widget=forms.Select({"class": "c-input", "aria-label": "Where to try it"}))

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.places = dict(_places())
        labels = [(key, _describe(reach)) for key, reach in self.places.items()]
        self.fields["place"].choices = labels  # type: ignore[attr-defined]


def try_rules(request: HttpRequest) -> HttpResponse:
    require(request, STEER)
    if request.method != "POST":  # the list's own links, for sorting and filtering, lead here after a trial
        return redirect(f"{reverse('admin:instructions_policyrule_changelist')}?{request.GET.urlencode()}")
    form = TrialForm(request.POST)
    verdicts = []
    if form.is_valid():
        reach, is_path = form.places[form.cleaned_data["place"]], request.POST.get("as") == "path"
        try:
            verdicts = list(_verdicts(form.cleaned_data["text"], reach, is_path=is_path))
        except PathRefused as refusal:
            form.add_error("text", str(refusal))
    rules_page = admin.site.get_model_admin(PolicyRule).changelist_view
    return rules_page(request, {"trial": form, "verdicts": verdicts})


def _verdicts(text: str, reach: Reach, *, is_path: bool) -> Iterator[tuple[str, Assessment]]:
    assessor = Assessor(reach)

    def assess(tool: str, **params: str) -> Assessment:
        return assessor.assess(Call(block_index=0, target=SERVER_NODE, tool=tool, params=params))

    if is_path:
        folder_of(reach.workspace).resolve(text)  # the tools refuse some paths whatever policy says
        yield "Reading it", assess(READ, path=text)
        yield "Writing it", assess(WRITE, path=text, content="")
    else:
        yield "Running it", assess(EXEC, command=text)


def _places() -> Iterator[tuple[str, Reach]]:
    for workspace in Workspace.objects.filter(node=SERVER_NODE).order_by("-is_default", "name"):
        yield f"workspace {workspace.pk}", Reach(workspace)
    bindings = Binding.objects.select_related("workspace", "conversation").exclude(workspace=None)
    for binding in bindings.order_by("-pk")[:CHATS_OFFERED]:
        assert binding.workspace
        yield f"chat {binding.pk}", Reach(binding.workspace, binding)


def _describe(reach: Reach) -> str:
    where = f"in {reach.workspace}, {reach.mode}"
    return f"{reach.binding} {where}" if reach.binding else where
