from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.text import Truncator
from unfold.widgets import UnfoldAdminTextareaWidget

from bridge.browsers.platforms import switched_on
from bridge.rounds.roles import editing
from bridge.rounds.roles.examples import EXAMPLES
from bridge.rounds.roles.members import FORM, Member, members_of
from bridge.rounds.roles.models import Role
from conductor.console import markup
from conductor.console.actions import actor_of
from conductor.console.bases import ConsoleAdmin, column
from conductor.errors import Refusal


class MembersField(forms.CharField):
    """A member on each line, so that changing their order is moving a line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, members_of(value))) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[dict[str, str]]:
        members = [Member.parse(line) for line in super().clean(value).splitlines() if line.strip()]
        try:
            editing.check_members(members)
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None
        return [asdict(member) for member in members]


class RoleForm(forms.ModelForm[Role]):
    members = MembersField(widget=UnfoldAdminTextareaWidget({"rows": 4, "spellcheck": "false"}))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if field := self.fields.get("members"):  # a user who may only view gets no fields
            sites = ", ".join(switched_on())
            field.help_text = f"One on each line, the first choice first: {FORM}. Your sites are {sites}."


@admin.register(Role)
class RoleAdmin(ConsoleAdmin):
    about = (
        "A role gives a task to the first of its members that is free and signed in. When a site refuses the turn or "
        "is at its limit, the next member takes it."
    )
    when_empty = "No roles yet. Add one, or start from an example below."
    journalled_by_use_cases = True
    empty_labels = {"workspace": "None"}
    form = RoleForm
    fields = ["name", "members", "instructions", "workspace"]
    list_display = ["name", "in_order", "workspace", "told"]
    list_select_related = ["workspace"]
    list_after_template = "console/parts/role_examples.html"
    told = column("instructions", lambda text: markup.visible(Truncator(text).chars(90)), "instructions")

    @admin.display(description="members, in order")
    def in_order(self, role: Role) -> str:
        members = ((markup.visible(member),) for member in members_of(role.members))
        return format_html_join(" ", '<span class="c-fact">{}</span>', members)

    def examples(self) -> dict[str, str]:
        taken = set(Role.objects.values_list("name", flat=True))
        return {name: instructions for name, instructions in EXAMPLES.items() if name not in taken}

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        name = request.GET.get("example", "")
        if name not in EXAMPLES:
            return {}
        return {"name": name, "instructions": EXAMPLES[name], "members": "\n".join(switched_on())}

    def save_model(self, request: HttpRequest, obj: Role, form: object, change: bool) -> None:
        editing.save_role(obj, actor=actor_of(request))

    def delete_model(self, request: HttpRequest, obj: Role) -> None:
        editing.remove_role(obj, actor=actor_of(request))
