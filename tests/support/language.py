"""A small catalogue, so that the language is tested without the real tools."""

from instructions.language import Signature, UnknownName, parse_message


def _check(params):
    return [f"{name} must be a string." for name in ("path", "command") if not isinstance(params.get(name, ""), str)]


def _signature(example, required=(), optional=(), *, main=None, text=None, command=None):
    schema = {
        "properties": {name: {} for name in (*required, *optional)},
        "required": list(required),
        "additionalProperties": False,
    }
    return Signature(main, text, command, ("path", "cwd"), schema, _check, f"@conductor::{example}")


TOOLS = {
    "describe": _signature("describe", optional=["tool"], main="tool"),
    "status": _signature("status"),
    "exec": _signature("exec::ls", ["command"], ["cwd", "timeout_seconds"], main="command", command="command"),
    "files/read": _signature("files/read::a.py", ["path"], main="path"),
    "files/write": _signature("files/write::a.py\nx = 1", ["path", "content"], main="path", text="content"),
}
ANYTHING = Signature(None, None, None, (), {"type": "object"}, lambda params: [], "")


class Catalogue:
    def signature(self, target, tool):
        if target == "mcp.any":
            return ANYTHING
        if target == "asleep":
            raise UnknownName("target_offline", "asleep is offline.")
        if target not in ("conductor", "my-node"):
            raise UnknownName("unknown_target", f"There is no target {target}.")
        if tool not in TOOLS:
            raise UnknownName("unknown_tool", f"There is no tool {tool}.")
        return TOOLS[tool]


def parse(text):
    return parse_message(text, Catalogue())


def block(content, marker="```"):
    return f"{marker}baa\n{content}\n{marker}\n"
