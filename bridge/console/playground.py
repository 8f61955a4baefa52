"""Paste a message from any chat, see what it would do, run it, and copy the reply back."""

import uuid
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from bridge.console import attention
from bridge.console.layout import show
from bridge.console.timeline import messages_in_full
from conductor.console.actions import STEER, actor_of, require, showing_refusals
from conductor.runtime.tasks import SERVER_NODE
from instructions.conversations.lookup import Chat
from instructions.conversations.models import Conversation
from instructions.pipeline.models import Message
from instructions.pipeline.stages.ingest import ingest
from instructions.pipeline.stages.plan import Submission, preview_message
from instructions.targets.base import Reach
from instructions.targets.primer import write_primer
from instructions.workspaces.models import Workspace

PLATFORM = "playground"
EXAMPLE = "Let me look around.\n\n```baa\n@conductor::status\n```"


class PastedForm(forms.Form):
    workspace = forms.ModelChoiceField(
        Workspace.objects.filter(node=SERVER_NODE).order_by("-is_default", "name"), empty_label=None
    )
    text = forms.CharField(
        label="Message",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 9, "spellcheck": "false", "placeholder": EXAMPLE}),
    )
    # The message's id, so that a form that is sent twice runs once.
    key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid.uuid4)

    def clean_text(self) -> str:
        if not self.cleaned_data["text"].strip() and self.data.get("do") != "primer":
            raise forms.ValidationError("Paste the assistant's message first.")
        # A browser sends every line end as CRLF, which would end up in the files that the message writes.
        return str(self.cleaned_data["text"]).replace("\r\n", "\n")


def playground(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    require(request, STEER)
    context: dict[str, Any] = {}
    form = PastedForm(request.POST) if request.method == "POST" else PastedForm()
    if form.is_valid():
        text, workspace = form.cleaned_data["text"], form.cleaned_data["workspace"]
        with showing_refusals(request):
            match request.POST.get("do"):
                case "run":
                    message_id = _run(request, text, workspace, form.cleaned_data["key"])
                    return redirect("console:played", message_id)
                case "primer":
                    context["primer"] = write_primer(Reach(workspace), settings.TYPED_CHARACTERS)
                case _:
                    context["assessments"], context["problems"] = preview_message(text, workspace.name)
                    context["previewed"] = True
    elif pk := pk or (None if form.is_bound else _latest_run(request)):
        message = get_object_or_404(messages_in_full().defer(None), pk=pk, conversation__platform=PLATFORM)
        form.initial["workspace"] = message.workspace_id
        context = {"played": message} | attention.needs(request, message.conversation_id)
    return show(request, "playground", "Playground", form=form, **context)


def _owner(request: HttpRequest) -> str:
    """The start of the page keys of this user's conversations. There is one for each workspace."""
    return f"user {request.user.pk} in workspace "


def _latest_run(request: HttpRequest) -> int | None:
    chats = Conversation.objects.filter(platform=PLATFORM, page_key__startswith=_owner(request))
    return max(filter(None, chats.annotate(latest=Max("message")).values_list("latest", flat=True)), default=None)


def _run(request: HttpRequest, text: str, workspace: Workspace, key: uuid.UUID) -> int:
    chat = Chat(PLATFORM, page_key=f"{_owner(request)}{workspace.pk}")
    submission = Submission(chat, key.hex, text, Message.Source.API, actor_of(request), workspace=workspace.name)
    return ingest(submission).message_id
