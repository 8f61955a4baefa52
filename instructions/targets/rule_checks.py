"""Whether a rule names a target and a tool that exist, and what was probably meant if not."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from django.conf import settings

from conductor.runtime.tasks import SERVER_NODE
from instructions.policy.models import Flaw
from instructions.policy.rules import Rule, is_for_commands, is_for_target
from instructions.targets.base import Reach, Target
from instructions.targets.mcp.endpoints import PREFIX
from instructions.targets.mcp.models import McpServer
from instructions.targets.mcp.target import McpTarget
from instructions.targets.registry import Targets
from instructions.targets.tools import ToolsTarget
from instructions.tools.base import TOOLS
from instructions.workspaces.models import Workspace

MOST_LISTED = 20
ALIKE = 0.75
# Targets of these kinds come and go, and a person may well deny one before adding it.
FAMILIES = (PREFIX, "pool.", "role.")
# What other agents call our tools.
USUAL_NAMES = {"bash": "exec", "shell": "exec", "run": "exec", "grep": "files/search", "files": "files/*"}


def find_flaws(rules: Sequence[Rule]) -> list[Flaw | None]:
    """One answer for each rule. It asks no MCP server, and goes by the tools that each last listed."""
    reach = Reach(Workspace())
    servers = (McpTarget(server, reach, ()) for server in McpServer.objects.order_by("name"))
    targets = {target.name: target for target in (*Targets(reach), *servers)}
    roots = list(Workspace.objects.values_list("path", flat=True))
    return [_flaw_of(rule, targets, roots) for rule in rules]


def _flaw_of(rule: Rule, targets: Mapping[str, Target], roots: list[str]) -> Flaw | None:
    named = [target for name, target in targets.items() if is_for_target(rule, name)]
    if not named:
        return _unknown_target(rule.target, list(targets))
    offered = [target.tool_names() for target in named]
    tools = sorted({tool for names in offered for tool in names or ()})
    if None not in offered and not any(fnmatchcase(tool, rule.tool) for tool in tools):
        return _unknown_tool(rule, tools, targets)
    is_ours = any(isinstance(target, ToolsTarget) for target in named)
    if not rule.pattern or (is_ours and is_for_commands(rule)):
        return None
    if not is_ours or not any(tool.uses.paths for name, tool in TOOLS.items() if fnmatchcase(name, rule.tool)):
        return Flaw("This tool has no command or path for a pattern to match. Leave the pattern empty.")
    inside = [rule.pattern.removeprefix(root) for root in roots if rule.pattern.startswith(f"{root}/")]
    if inside:
        meant = min(inside, key=len).rstrip("/") or "**"
        return Flaw(f"A path glob is relative to the workspace, so leave that path out. Did you mean `{meant}`?")
    return None


def _unknown_target(name: str, known: list[str]) -> Flaw:
    missing = f"No target matches {name}."
    family = next((family for family in FAMILIES if name.startswith(family)), "")
    if meant := _nearest(name, [one for one in known if one.startswith(family)]):
        return Flaw(f"{missing} Did you mean `{meant}`?")
    if family or (settings.CLUSTER and name == name.lower()):
        return Flaw(f"{missing} The rule does nothing until there is one.", may_pass=True)
    return Flaw(f"{missing} The targets are: {_listed(known)}.")


def _unknown_tool(rule: Rule, tools: list[str], targets: Mapping[str, Target]) -> Flaw:
    missing = f"No tool matches {rule.tool}."
    if meant := USUAL_NAMES.get(rule.tool.lower()) if rule.target == SERVER_NODE else None:
        return Flaw(f"{missing} Did you mean `{meant}`?")
    for name, target in targets.items():
        for tool in ("*", *(target.tool_names() or ())):
            whole = f"{name}{tool}"
            if not is_for_target(rule, name) and _plain(rule.tool) in map(_plain, (tool, whole, _short(whole))):
                return Flaw(f"{missing} Did you mean the target `{name}` and the tool `{tool}`?")
    if meant := _nearest(rule.tool, tools):
        return Flaw(f"{missing} Did you mean `{meant}`?")
    # A glob for targets also holds for those that are added later.
    may_pass = any(wildcard in rule.target for wildcard in "*?[")
    return Flaw(f"{missing} The tools are: {_listed(tools)}.", may_pass=may_pass)


def _nearest(name: str, known: Collection[str]) -> str:
    """Names are compared without their families too, which people leave out, and which would make all look alike."""
    likeness = {one: (_likeness(_short(name), _short(one)), _likeness(name, one)) for one in known}
    best = max(likeness, key=likeness.__getitem__, default="")
    return best if best and (likeness[best][0] >= ALIKE or likeness[best][1] == 1) else ""


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, _plain(one), _plain(other)).ratio()


def _short(name: str) -> str:
    return re.sub(r"^\w+[./]", "", name)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _listed(names: list[str]) -> str:
    return ", ".join(names[:MOST_LISTED]) + (" and more" if names[MOST_LISTED:] else "") or "none"
