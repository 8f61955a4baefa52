"""The connector's page: confirming a sign-in by its code, making a local secret, and revoking grants."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.validators import RegexValidator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from bridge.console.layout import show
from bridge.grants import confirming, granting
from bridge.grants.models import NAME_CHARACTERS, ConnectorGrant
from conductor.console.actions import actor_of, require, showing_refusals
from conductor.db.shortcuts import find
from conductor.runtime.tasks import SERVER_NODE
from conductor.text.counting import counted
from instructions.workspaces.models import Mode, Workspace

VIEW = "bridge.view_connectorgrant"
GRANT = "bridge.add_connectorgrant"
REVOKE = "bridge.change_connectorgrant"
REVOKED_SHOWN = 20


class AccessForm(forms.Form):
    workspace = forms.ModelChoiceField(
        Workspace.objects.filter(node=SERVER_NODE).order_by("-is_default", "name"),
        empty_label=None,
        error_messages={"invalid_choice": "That workspace is gone. Choose another."},
    )
    mode = forms.ChoiceField(choices=Mode.choices, initial=Mode.ASK)

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, auto_id=False)


class CodeForm(AccessForm):
    code = forms.CharField(
        max_length=200,
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "characters", "spellcheck": "false"}),
        error_messages={"required": "Type the code that the sign-in page shows."},
    )


class SecretForm(AccessForm):
    name = forms.CharField(
        max_length=NAME_CHARACTERS,
        validators=[RegexValidator(r"[\x00-\x1f\x7f]", "A name cannot have control characters.", inverse_match=True)],
        error_messages={"required": "Give the secret a name."},
    )


def connector(request: HttpRequest, **sent: forms.Form) -> HttpResponse:
    """`sent` is a form that was refused, to show again as it was filled in."""
    require(request, VIEW)
    revoked = ConnectorGrant.objects.filter(state=ConnectorGrant.State.REVOKED).select_related("workspace")
    return show(
        request,
        "connector",
        "Connector",
        active=granting.active_grants().order_by("-pk"),
        revoked=revoked.order_by("-ended_at")[:REVOKED_SHOWN],
        waiting=confirming.waiting_requests().count(),
        is_live=not sent,
        **{"code_form": CodeForm(), "secret_form": SecretForm()} | sent,
    )


def answer_request(request: HttpRequest) -> HttpResponse:
    """The first post brings the code, and shows who asks. The second brings it back with the person's answer."""
    require(request, VIEW)
    require(request, GRANT)
    form, actor = CodeForm(request.POST), actor_of(request)
    if form.is_valid():
        code, workspace, mode = (form.cleaned_data[name] for name in ("code", "workspace", "mode"))
        with showing_refusals(request):
            match request.POST.get("answer"):
                case "confirm":
                    confirming.confirm(code, workspace.name, mode, actor=actor)
                    messages.success(request, "Confirmed. Go back to the sign-in page.")
                case "deny":
                    confirming.deny(code, actor=actor)
                    messages.success(request, "Denied. It has no access.")
                case _:
                    grant = confirming.find_request(code, actor=actor)
                    grant.workspace, grant.mode = workspace, mode
                    effect = Mode(grant.effective_mode).label
                    return show(request, "connector_request", "Let it in?", grant=grant, code=code, effect=effect)
            return redirect("console:connector")
    return connector(request, code_form=form)


def deny_requests(request: HttpRequest) -> HttpResponse:
    require(request, REVOKE)
    with showing_refusals(request):
        messages.success(request, f"Denied {counted(confirming.deny_all(actor=actor_of(request)), 'sign-in')}.")
    return redirect("console:connector")


def make_secret(request: HttpRequest) -> HttpResponse:
    require(request, VIEW)
    require(request, GRANT)
    form = SecretForm(request.POST)
    if form.is_valid():
        name, workspace, mode = (form.cleaned_data[name] for name in ("name", "workspace", "mode"))
        with showing_refusals(request):
            _, secret = granting.make_secret(name, workspace.name, mode, actor=actor_of(request))
            advice = "Copy it now, to send as a bearer token. It is not stored, and cannot be shown again."
            back = {"url": reverse("console:connector"), "label": "All grants"}
            # Rendered directly, since a message or a redirect would put the secret in a cookie or the session.
            return show(request, "secret", "New connector secret", secret=secret, advice=advice, back=back)
    return connector(request, secret_form=form)


def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, REVOKE)
    with showing_refusals(request):
        granting.revoke(find(granting.confirmed_grants(), pk=pk), actor=actor_of(request))
        messages.success(request, "The grant is revoked, and its unfinished work is cancelled.")
    return redirect("console:connector")
