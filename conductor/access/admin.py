"""Tokens, pairing codes and the console's own accounts."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth
from django.contrib.auth.models import Group, User
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from conductor.access import codes, tokens
from conductor.access.models import Token
from conductor.console import markup
from conductor.console.actions import actor_of, require, row_action
from conductor.console.bases import ConsoleAdmin, column
from conductor.db.shortcuts import lock_name
from conductor.journal import writer as journal


class TokenForm(forms.ModelForm[Token]):
    def clean_name(self) -> str:
        """Reloading the page that shows a new token sends this form again."""
        name: str = self.cleaned_data["name"]
        lock_name("token", name)
        if Token.objects.filter(name=name, revoked_at=None).exists():
            raise forms.ValidationError(
                "A token of this name is in force, so no second one was made. To replace it, revoke it first."
            )
        return name


@admin.register(Token)
class TokenAdmin(ConsoleAdmin):
    about = "A token lets a browser or a script in. Only its hash is stored, so it is shown once, when it is made."
    when_empty = "No tokens yet."
    journalled_by_use_cases = True
    nobody_may = ("change", "delete")
    list_display = ["name", "starts_with", "scope", "state", "last_used", "created"]
    form = TokenForm
    ordering = ["-pk"]
    radio_fields = {"scope": admin.VERTICAL}
    change_form_outer_after_template = "console/parts/token_actions.html"
    created = column("created", markup.moment, "created_at")

    def state(self, token: Token) -> str:
        return markup.pill("revoked" if token.revoked_at else "active")

    def starts_with(self, token: Token) -> str:
        return markup.code(f"{token.prefix}…") if token.prefix else "shown after its next use"

    def last_used(self, token: Token) -> str:
        return markup.moment(token.used_at) or "no use seen"

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> list[str]:
        return self.list_display if obj else ["name", "scope"]

    def save_model(self, request: HttpRequest, obj: Any, form: object, change: bool) -> None:
        token, obj.secret = tokens.create_token(obj.name, obj.scope, actor=actor_of(request))
        obj.pk = token.pk

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: object = None) -> HttpResponse:
        advice = f"Copy the token for {obj.name} now. It is not stored, and cannot be shown again."
        return self._show_once(request, "New token", obj.secret, advice)

    @row_action("conductor.change_token")
    def revoke(self, request: HttpRequest, token: Token) -> str:
        tokens.revoke_token(token, actor=actor_of(request))
        return "The token is revoked, and its unfinished work is cancelled."

    def get_urls(self) -> list[URLPattern]:
        return [path("pair/", self.admin_site.admin_view(require_POST(self.pair)), name="pair"), *super().get_urls()]

    def pair(self, request: HttpRequest) -> HttpResponse:
        require(request, "conductor.add_token")
        journal.record("pairing.offered", actor=actor_of(request))
        advice = (
            f"In the other browser, open Conductor's popup and enter this server's address and this code. "
            f"It works once, within {codes.PAIRING_MINUTES} minutes."
        )
        return self._show_once(request, "Pairing code", codes.pairing_code(), advice)

    def _show_once(self, request: HttpRequest, title: str, secret: str, advice: str) -> HttpResponse:
        # Rendered directly, since a message or a redirect would put the secret in a cookie or the session.
        back = {"url": reverse("admin:conductor_token_changelist"), "label": "All tokens"}
        context = {"title": title, "secret": secret, "advice": advice, "back": back}
        return TemplateResponse(request, "console/secret.html", self.admin_site.each_context(request) | context)


admin.site.unregister([User, Group])


@admin.register(User)
class UserAdmin(auth.UserAdmin[User], ConsoleAdmin):  # type: ignore[misc]
    about = "The operator signs in by link. Another account has a password, and may do what its groups allow."
    form, add_form, change_password_form = UserChangeForm, UserCreationForm, AdminPasswordChangeForm
    list_display = ["username", "is_active", "is_staff", "is_superuser", "signed_in"]
    list_filter = []
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2", "groups"]})]
    fieldsets = [
        (None, {"fields": ["username", "password"]}),
        ("Permissions", {"fields": ["is_active", "is_staff", "is_superuser", "groups", "user_permissions"]}),
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        """Changing these for the operator would leave the sign-in link opening nothing."""
        return ["username", "is_active", "is_staff", "is_superuser"] if obj and obj.username == codes.OPERATOR else []

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        # An account is good for nothing but the console, which lets only staff in.
        obj.is_staff = obj.is_staff or not change
        super().save_model(request, obj, form, change)

    def signed_in(self, user: User) -> str:
        return markup.moment(user.last_login) or "never"


@admin.register(Group)
class GroupAdmin(auth.GroupAdmin, ConsoleAdmin):  # type: ignore[misc]
    about = (
        "A group gives its accounts their permissions. Watchers may look. Approvers may also approve once, and deny."
    )
    when_empty = "No groups yet."
