"""The console's form for a site: a field for each control, and the rest of its definition as JSON."""

import json
from typing import Any

from django import forms
from unfold.widgets import UnfoldAdminTextareaWidget

from bridge.browsers import platforms, shipped, sites
from bridge.browsers.models import Site
from bridge.browsers.selectors import CONTROLS, MEANINGS, is_selector, not_a_selector
from conductor.errors import Invalid

_MONOSPACE = {"spellcheck": "false", "style": "font-family: var(--c-mono); font-size: 12.5px"}


class SelectorsField(forms.CharField):
    """One selector a line."""

    def __init__(self, control: str, meaning: str) -> None:
        widget = UnfoldAdminTextareaWidget(attrs={"rows": 2, **_MONOSPACE})
        super().__init__(label=control, help_text=meaning.replace("`", ""), required=False, widget=widget)

    def clean(self, value: Any) -> list[str]:
        listed = [line.strip() for line in super().clean(value).splitlines() if line.strip()]
        if wrong := [not_a_selector(selector) for selector in listed if not is_selector(selector)]:
            raise forms.ValidationError(wrong)
        return listed


class DefinitionField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(required=False, widget=UnfoldAdminTextareaWidget(attrs={"rows": 24, **_MONOSPACE}))

    def clean(self, value: Any) -> Any:
        text = super().clean(value).removeprefix("\ufeff")
        try:
            return json.loads(text) if text else None
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"This is not JSON: {error}.") from None


class _SiteForm(forms.ModelForm[Site]):
    definition = DefinitionField()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        site = self.instance if self.instance.pk else Site(platform=self.initial.get("platform", ""))
        self.initial["definition"] = json.dumps(site.defined, indent=2, ensure_ascii=False) if site.defined else ""
        for control in CONTROLS:
            self.initial[control] = "\n".join(site.selectors.get(control, []))
            if control in self.fields:
                defined = site.defined.get("selectors", {}).get(control, [])
                self.fields[control].widget.attrs["placeholder"] = "\n".join(defined)

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        platform = self.instance.platform or data.get("platform")
        if not platform or "definition" not in data:
            return data
        if data["definition"] is not None:
            try:
                data["definition"] = sites.checked_definition(platform, data["definition"])
            except Invalid as refusal:
                raise forms.ValidationError({"definition": refusal.message}) from None
        elif platform not in shipped.platforms():
            if self.instance.definition:
                raise forms.ValidationError({"definition": "An added site needs its definition."})
            if not self.instance.pk and not platforms.is_served(platform):
                known = ", ".join(site.platform for site in sites.defined_sites())
                raise forms.ValidationError({"platform": f"There is no site {platform!r}. The sites are: {known}."})
        # Only a client with a site of its own can use other controls than these.
        is_defined = data["definition"] or platform in shipped.platforms()
        others = (
            {} if is_defined else {name: one for name, one in self.instance.selectors.items() if name not in CONTROLS}
        )
        self.instance.selectors = others | {control: data[control] for control in CONTROLS if data.get(control)}
        return data


SiteForm = type("SiteForm", (_SiteForm,), {name: SelectorsField(name, meaning) for name, meaning in MEANINGS.items()})
