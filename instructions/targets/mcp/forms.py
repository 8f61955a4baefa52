"""The console's forms. Neither ever sends a stored secret to the browser."""

import shlex
from typing import Any

from django import forms
from unfold.widgets import UnfoldAdminFileFieldWidget, UnfoldAdminTextareaWidget, UnfoldAdminTextInputWidget

from instructions.targets.mcp.importing import FILE_BYTES
from instructions.targets.mcp.models import McpServer

KEPT = "••••••"
_PLAIN = {"rows": 3, "spellcheck": "false", "autocomplete": "off"}
_HIDDEN_HELP = f"Values are never shown again. Leave {KEPT} to keep one, or delete its line to remove it."


class ArgumentsField(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return shlex.join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        try:
            return shlex.split((value or "").replace("\r\n", "\n"))
        except ValueError:
            raise forms.ValidationError("A quote is not closed, or the text ends in a backslash.") from None


class SecretsField(forms.Field):
    """A name and a value on each line."""

    def __init__(self, separator: str, **options: Any) -> None:
        super().__init__(required=False, widget=UnfoldAdminTextareaWidget(_PLAIN), **options)
        self.separator = separator

    def prepare_value(self, value: Any) -> str:
        pairs = dict.fromkeys(value, KEPT) if isinstance(value, dict) else self._pairs(value)
        return "\n".join(f"{name}{self.separator}{KEPT if text == KEPT else ''}" for name, text in pairs.items())

    def to_python(self, value: Any) -> dict[str, str]:
        pairs = self._pairs(value)
        if len(pairs) < sum(bool(line.strip()) for line in (value or "").split("\n")):
            raise forms.ValidationError(f"Write each line as NAME{self.separator}value, and each name once.")
        return pairs

    def _pairs(self, value: str | None) -> dict[str, str]:
        lines = (line.partition(self.separator.strip()) for line in (value or "").split("\n"))
        return {name.strip(): _without_dots(text.strip()) for name, separator, text in lines if separator}


def _without_dots(text: str) -> str:
    """What is typed beside the dots replaces the value. Dots alone, however many are left, keep it."""
    return text and (text.strip(f"{KEPT} ") or KEPT)


class ServerForm(forms.ModelForm[McpServer]):
    args = ArgumentsField(
        label="Arguments",
        required=False,
        widget=UnfoldAdminTextareaWidget(_PLAIN),
        help_text="Separated by spaces or lines. Quote one that holds a space. Nothing is expanded, not even ~.",
    )
    env = SecretsField("=", label="Environment", help_text=f"NAME=value, one on each line. {_HIDDEN_HELP}")
    headers = SecretsField(": ", help_text=f"Such as Authorization: Bearer TOKEN, one on each line. {_HIDDEN_HELP}")

    class Meta:
        widgets = dict.fromkeys(("command", "cwd", "url"), UnfoldAdminTextInputWidget)

    def clean_env(self) -> dict[str, str]:
        return self._with_kept("env")

    def clean_headers(self) -> dict[str, str]:
        return self._with_kept("headers")

    def _with_kept(self, field: str) -> dict[str, str]:
        stored, typed = getattr(self.instance, field), self.cleaned_data[field]
        if missing := [name for name, text in typed.items() if not text or (text == KEPT and name not in stored)]:
            raise forms.ValidationError(
                f"Type the value of {', '.join(missing)}. A form that comes back is without it."
            )
        return {name: stored[name] if text == KEPT else text for name, text in typed.items()}

    def _post_clean(self) -> None:
        # Django leaves an invalid field out of the model, whose own check would then complain that it is missing.
        if not self.errors:
            super()._post_clean()  # type: ignore[misc]


class ImportForm(forms.Form):
    file = forms.FileField(required=False, widget=UnfoldAdminFileFieldWidget)
    text = forms.CharField(label="Or paste it", required=False, widget=UnfoldAdminTextareaWidget(_PLAIN | {"rows": 10}))

    def clean(self) -> dict[str, Any]:
        file, text = self.cleaned_data.get("file"), self.cleaned_data.get("text")
        if not self.errors and bool(file) == bool(text):
            raise forms.ValidationError("Either choose a file or paste its text.")
        return {"content": file.read(FILE_BYTES + 1) if file else text}
