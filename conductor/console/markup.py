"""The small pieces that templates and list columns share. Each escapes the text that it is given."""

import re
from datetime import datetime

from django.db import models
from django.urls import reverse
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from conductor.text.patches import classify
from conductor.text.visible import make_visible

SHOWN_CHARACTERS = 4000
"""How much of a long text a page shows."""

_SPELLED = re.compile(r"⟨U\+[0-9A-F]{4,6}⟩")
_TONES = {
    "good": "succeeded done sent granted used allow match connected active answered adopted passed",
    "busy": "running queued offered sending asking ready dispatched auto answering reviewing summarising",
    "warn": "waiting pending held uncertain ask blocked paused interrupted expired open limit",
    "bad": "failed denied deny rejected mismatch lost killed revoked unreadable",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}


def visible(text: object) -> SafeString:
    """Untrusted text, with what a reader could not see spelled out and marked."""
    return mark_safe(_SPELLED.sub(r"<mark>\g<0></mark>", escape(make_visible(str(text)))))


def code(text: str, most: int = 120) -> SafeString:
    return format_html('<code class="c-code">{}</code>', visible(text if len(text) <= most else f"{text[:most]}…"))


def excerpt(text: str, row: models.Model | None = None, name: str = "") -> SafeString:
    """A block of text. A long one is cut, and links to `name` among the `plain_texts` of the row's admin."""
    block = format_html('<pre class="c-text" tabindex="0">{}</pre>', visible(text[:SHOWN_CHARACTERS]))
    if len(text) <= SHOWN_CHARACTERS:
        return block
    link = format_html(' <a class="c-link" href="{}">Open the whole text</a>', row_url(row, name)) if row else ""
    return format_html('{}<p class="c-note">Cut after {} characters.{}</p>', block, f"{SHOWN_CHARACTERS:,}", link)


def pill(word: str) -> SafeString:
    return format_html('<span class="c-pill c-{}">{}</span>', _TONE_OF.get(word.lower(), "plain"), word)


def moment(time: datetime | None, style: str = "relative") -> str:
    """A time that the page's script shows in the viewer's zone. The style is `relative`, `exact` or `hour`."""
    if time is None:
        return ""
    text = time.strftime("%H:%M" if style == "hour" else "%Y-%m-%d %H:%M:%S UTC")
    return format_html('<time datetime="{}" data-style="{}">{}</time>', time.isoformat(), style, text)


def diff(text: str) -> SafeString:
    """A unified diff, with one element for each line."""
    lines = ((kind, visible(line)) for kind, line in classify(text))
    return format_html_join("", '<span class="c-{}">{}\n</span>', lines)


def row_url(row: models.Model, name: str) -> str:
    """The address of one of a row's admin pages, actions or plain texts."""
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{name}", args=[row.pk])


def step_link(step_id: object, text: str) -> SafeString:
    """Leads to the step in its timeline."""
    page = reverse("admin:instructions_instruction_change", args=[step_id])
    return format_html('<a class="c-link" href="{}">{}</a>', page, visible(text))
