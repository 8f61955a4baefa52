import json
from collections.abc import Mapping
from typing import Any

from pydantic import Field

from instructions.tools.base import TOOLS, Params, Result, Risk, StepContext, Tool, ToolError, tool


class DescribeParams(Params):
    tool: str = Field("", description="A tool's name, or a target's with its @. Without it, everything in brief.")


@tool("describe", risk=Risk.READ, main="tool", example="@conductor::describe::files/read")
def describe(params: DescribeParams, step: StepContext) -> Result:
    """List the tools and targets, or explain one with all its parameters."""
    name = params.tool.strip().removeprefix("@conductor").removeprefix("::")
    if not name:
        return Result("\n\n".join([f"Tools of @conductor:\n{brief_tools()}", step.describe_target("")]))
    if name.startswith("@"):
        return Result(step.describe_target(name[1:]))
    if name.lower() not in TOOLS:
        raise ToolError(f"There is no tool {name[:80]}. The tools are: {', '.join(sorted(TOOLS))}.")
    return Result(explain_tool(TOOLS[name.lower()]))


def brief_tools() -> str:
    """One line for each tool: its parameters, optional ones with `?`, and what it does."""
    lines = []
    for name, entry in sorted(TOOLS.items()):
        fields = (key if field.is_required() else f"{key}?" for key, field in entry.params.model_fields.items())
        lines.append(f"- {name}({', '.join(fields)}): {entry.description.splitlines()[0]}")
    return "\n".join(lines)


def explain_tool(entry: Tool) -> str:
    roles = {entry.main: "the string form fills it", entry.text: "the body fills it"}
    parameters = explain_schema(entry.params.model_json_schema(), roles)
    return f"{entry.name}: {entry.description}\n\n{parameters}\n\nExample:\n{entry.example}"


def explain_schema(schema: Mapping[str, Any], roles: Mapping[str | None, str]) -> str:
    """A line for each property of a JSON schema."""
    lines = []
    for name, field in schema.get("properties", {}).items():
        kinds = [option["type"] for option in field.get("anyOf", [field]) if option.get("type", "null") != "null"]
        need = "required" if name in schema.get("required", ()) else "optional"
        facts = [" or ".join(map(str, kinds)) or "any", need]
        if field.get("default") not in (None, ""):
            facts.append(f"default {json.dumps(field['default'])}")
        if name in roles:
            facts.append(roles[name])
        lines.append(f"- {name} ({', '.join(facts)}): {field.get('description', '')}".removesuffix(": "))
    return "\n".join(lines) or "It has no parameters."
