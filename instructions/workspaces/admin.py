from pathlib import Path
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from conductor.console import markup
from conductor.console.actions import actor_of
from conductor.console.bases import ConsoleAdmin, column
from conductor.db.shortcuts import lock_name
from conductor.errors import Conflict, Refusal
from conductor.runtime import processes
from conductor.runtime.tasks import SERVER_NODE
from conductor.runtime.transitions import record_change
from conductor.text.counting import counted
from instructions.workspaces.adding import add_workspace, check_folder
from instructions.workspaces.destinations import parse_entry
from instructions.workspaces.models import Workspace, mode_set, removal_consequences, removing
from instructions.workspaces.variables import read_names

CHATS_NAMED = 10


class WorkspaceForm(forms.ModelForm[Workspace]):
    def clean_path(self) -> str:
        try:
            folder = str(check_folder(_absolute(self.cleaned_data["path"])))
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None
        except OSError as error:
            raise forms.ValidationError(f"That folder cannot be opened: {error.strerror}.") from None
        if known := Workspace.objects.filter(node=SERVER_NODE, path=folder).first():
            raise forms.ValidationError(f"That folder is already the workspace {known}.")
        return folder

    def clean_allowed_hosts(self) -> str:
        entries = []
        for line in self.cleaned_data["allowed_hosts"].split():
            try:
                entries.append(str(parse_entry(line)))
            except ValueError:
                raise forms.ValidationError(
                    f"{line} is not a host. Write it as example.com, *.example.com, example.com:8443 or [::1]:5432, "
                    "in ASCII, with no https:// and no path."
                ) from None
        return "\n".join(dict.fromkeys(entries))

    def clean_passed_variables(self) -> str:
        try:
            return "\n".join(read_names(self.cleaned_data["passed_variables"]))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def clean_readable_folders(self) -> str:
        lines = filter(None, map(str.strip, self.cleaned_data["readable_folders"].splitlines()))
        return "\n".join(str(_absolute(line)) for line in lines)


def _absolute(text: str) -> Path:
    path = Path.home() / text[2:] if text == "~" or text.startswith("~/") else Path(text)
    if not path.is_absolute():
        raise forms.ValidationError(f"{text} is not an absolute path. Start it with / or ~/.")
    return path


@admin.register(Workspace)
class WorkspaceAdmin(ConsoleAdmin):
    about = "A workspace is a folder that chats can work in. Removing one never touches its files."
    when_empty = "No workspaces yet."
    journalled_by_use_cases = True
    form = WorkspaceForm
    list_display = ["name", "folder", "working_mode", "node", "is_default"]
    ordering = ["-is_default", "name"]
    radio_fields = {"mode": admin.VERTICAL}
    add_fieldsets = [(None, {"fields": ["path", "mode"]})]
    fieldsets = [
        (None, {"fields": ["name", "folder", "node", "mode"]}),
        ("Sandbox", {"fields": ["readable_folders", "allowed_hosts", "passed_variables", "trust_unsandboxed"]}),
        ("Limits", {"fields": ["memory_limit_mb", "process_limit", "temp_limit_mb"]}),
    ]
    readonly_fields = ["folder", "node"]
    folder = column("folder", lambda path: markup.code(path, 400), "path")
    working_mode = column("mode", markup.pill, "mode")

    def has_delete_permission(self, request: HttpRequest, obj: Workspace | None = None) -> bool:
        return bool(super().has_delete_permission(request, obj)) and not (obj and obj.is_default)

    def save_model(self, request: HttpRequest, obj: Workspace, form: Any, change: bool) -> None:
        if not change:
            obj.pk = add_workspace(obj.path, obj.mode, actor=actor_of(request)).pk
            obj.refresh_from_db()
            return
        obj.save(update_fields=form.changed_data)
        changed = ",".join(form.changed_data)
        record_change("workspace.set", obj, actor=actor_of(request), mode=obj.mode, changed=changed)
        mode_set()

    def consequences(self, row: Workspace) -> list[str]:
        bindings = row.binding_set.select_related("conversation").order_by("pk")
        found = ["Its files stay as they are. What chats have changed in them can no longer be undone."]
        if count := bindings.count():
            names = ", ".join([*map(str, bindings[:CHATS_NAMED]), *(["…"] if count > CHATS_NAMED else [])])
            found.append(f"This disconnects {counted(count, 'chat')}: {names}.")
        if count := row.policyrule_set.count():
            found.append(f"This removes {counted(count, 'rule')} written for it.")
        return found + [sentence for sentences in removal_consequences(row) for sentence in sentences]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Bindings protect a workspace, but `delete_model` ends them first."""
        deleted, counts, forbidden, bindings = super().get_deleted_objects(objs, request)
        if bindings and not request.user.has_perm("instructions.delete_binding"):
            forbidden |= {"binding"}
        return deleted, counts, forbidden, []

    def delete_model(self, request: HttpRequest, obj: Workspace) -> None:
        lock_name("workspaces")
        if obj.instruction_set.filter(message__settled_at=None).exists() or obj.jobs.filter(ended_at=None).exists():
            raise Conflict("in_use", "Steps or jobs are still under way in this workspace. Cancel or stop them first.")
        if obj.node != SERVER_NODE and processes.alive().filter(node=obj.node).exists():
            raise Conflict("in_use", f"This workspace is on {obj.node}, which is online. Stop its worker first.")
        removing(obj, actor_of(request))
        record_change("workspace.removed", obj, actor=actor_of(request))
        obj.delete()
