from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils.html import format_html

from conductor.console import markup
from conductor.console.actions import actor_of
from conductor.console.bases import ConsoleAdmin, column
from instructions.conversations.models import Binding
from instructions.policy import stored_rules
from instructions.policy.models import PolicyRule


@admin.register(PolicyRule)
class PolicyRuleAdmin(ConsoleAdmin):
    about = "Deny beats ask beats allow, and a rule beats the mode."
    when_empty = "No rules, so each chat's mode decides everything."
    journalled_by_use_cases = True
    list_before_template = "console/parts/trial.html"
    empty_labels = {"workspace": "Every workspace", "binding": "Every chat"}
    list_display = ["verdict", "uses_of", "matching", "limits", "applies_to"]
    list_display_links = ["verdict", "uses_of", "matching"]
    list_filter = ["effect", "looking", "workspace"]
    list_select_related = ["workspace", "binding__conversation"]
    search_fields = ["tool", "target", "pattern"]
    ordering = ["-pk"]
    radio_fields = {"effect": admin.HORIZONTAL}
    fieldsets = [
        (None, {"fields": ["effect", "tool", "pattern", "target"]}),
        ("Where it applies", {"fields": ["workspace", "binding"]}),
        ("For a rule that allows a command", {"fields": ["looking", "network", "unsandboxed"]}),
    ]
    verdict = column("effect", markup.pill, "effect", ordering="effect")

    @admin.display(description="tool", ordering="tool")
    def uses_of(self, rule: PolicyRule) -> str:
        return markup.visible(rule.tool if rule.target == "conductor" else f"@{rule.target}::{rule.tool}")

    @admin.display(description="pattern", ordering="pattern")
    def matching(self, rule: PolicyRule) -> str:
        pattern = markup.code(rule.pattern) if rule.pattern else "every use"
        if not rule.problems:
            return pattern
        problems = markup.visible(" ".join(rule.problems))
        return format_html('<div>{}<p class="c-problem">Check this rule. {}</p></div>', pattern, problems)

    @admin.display(description="runs")
    def limits(self, rule: PolicyRule) -> str:
        flags = {"looking only": rule.looking, "with the network": rule.network, "unsandboxed": rule.unsandboxed}
        return ", ".join(name for name, is_set in flags.items() if is_set)

    def applies_to(self, rule: PolicyRule) -> str:
        return markup.visible(" in ".join(str(one) for one in (rule.binding, rule.workspace) if one) or "everything")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        stored_rules.flagged(listing.result_list)
        return listing

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "binding":
            kwargs["queryset"] = Binding.objects.select_related("conversation").order_by("-pk")
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: PolicyRule, form: object, change: bool) -> None:
        if change:
            stored_rules.save_rule(obj, actor=actor_of(request))
        else:
            obj.pk = stored_rules.add_rule(
                obj.rule, workspace=obj.workspace, binding=obj.binding, actor=actor_of(request)
            ).pk
        for problem in stored_rules.flagged([obj])[0].problems:
            messages.warning(request, problem)

    def delete_model(self, request: HttpRequest, obj: PolicyRule) -> None:
        stored_rules.remove_rule(obj, actor=actor_of(request))
