"""Tags and filters for the console's templates."""

from typing import Any

from django import template
from django.contrib import admin
from django.db import models
from django.utils.html import format_html

from conductor.console import markup
from conductor.privacy import debugging

register = template.Library()

for piece in (markup.visible, markup.code, markup.pill, markup.moment, markup.diff, markup.row_url):
    register.filter(piece)
register.simple_tag(markup.excerpt)
register.simple_tag(debugging.warning, name="debug_warning")


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.simple_tag(takes_context=True)
def button(context: Any, row: models.Model, action: str, label: str, confirm: str = "", careful: bool = False) -> str:
    """A button for a `row_action`, or nothing for a user who lacks its permission.

    A `careful` one cannot be pressed just after a live update has moved it.
    """
    if not context["request"].user.has_perm(getattr(admin.site.get_model_admin(type(row)), action).permission):
        return ""
    html = '<button class="c-button" form="act" formaction="{}" data-confirm="{}"{}>{}</button>'
    return format_html(html, markup.row_url(row, action), confirm, " data-careful" if careful else "", label)
