"""Rewrite the parts of the docs that come from the code. With --check, only show what is stale.

A part stands between `<!-- generated: NAME -->` and `<!-- end -->`, and the function NAME below writes it. In a table
made by `annotated`, the rows come from the code and the last column is written by hand, in the page.
"""

import argparse
import ast
import difflib
import inspect
import json
import os
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import django
from django.conf import settings
from django.core import management

from conductor import APPS, cli

ROOT = Path(__file__).resolve().parents[1]
PART = re.compile(r"(<!-- generated: (\w+) -->\n)(.*?)(<!-- end -->)", re.S)
UNWRITTEN = "WRITE THIS"
Json = dict[str, Any]

PARTS: dict[str, Callable[[str], str]] = {}
"""Each gets the part's present text, and returns the right one."""


def part(write: Callable[[str], str]) -> Callable[[str], str]:
    PARTS[write.__name__] = write
    return write


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("|" + "".join(f" {cell} |" if cell else " |" for cell in line) for line in lines)


def annotated(old: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    notes = {cells[1].strip(): cells[-2].strip() for line in old.splitlines() if len(cells := line.split("|")) > 2}
    return table(head, ([*row, notes.get(row[0]) or UNWRITTEN] for row in rows))


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def fields(schema: Json, *, mark_optional: bool = True) -> str:
    required = schema.get("required", [])
    return ", ".join(f"{name}?" if mark_optional and name not in required else name for name in schema["properties"])


def explain_once(owner: str, options: dict[str, str], first_owners: dict[tuple[str, str], str]) -> list[str]:
    """A line for each option. One that an earlier command or tool has explained in the same words is only named."""
    lines, repeated = [], defaultdict(list)
    for name, meaning in options.items():
        if (first := first_owners.setdefault((name, meaning), owner)) == owner:
            lines.append(f"- {name}: {meaning}")
        else:
            repeated[first].append(name)
    return lines + [f"- {', '.join(names)}: as for `{first}`" for first, names in repeated.items()]


@part
def commands(old: str) -> str:
    apps, blocks = management.get_commands(), []
    first_owners: dict[tuple[str, str], str] = {}
    for title, names in cli.GROUPS.items():
        blocks.append(f"## {title}")
        for name in names:
            parser = management.load_command_class(apps[name], name).create_parser("conductor", name)
            blocks.append("\n".join(_command_lines(name, parser.description, parser, first_owners)))
    return "\n\n".join(blocks)


def _command_lines(
    name: str, summary: str | None, parser: argparse.ArgumentParser, first_owners: dict[tuple[str, str], str]
) -> list[str]:
    usage, options, verbs = [name], {}, []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for verb in action._choices_actions:
                verbs += _command_lines(f"{name} {verb.dest}", verb.help, action.choices[verb.dest], first_owners)
        elif action.help != argparse.SUPPRESS and action.dest != "help":
            value = "|".join(action.choices or ()) or str(action.metavar or action.dest.upper())
            form = " ".join(action.option_strings if action.nargs == 0 else [*action.option_strings, value])
            if action.required or not action.option_strings or not action.help:
                usage.append(form if action.required else f"[{form}]")
            if action.help:
                options[f"`{form}`"] = action.help % vars(action)
    inner = [*explain_once(name, options, first_owners), *verbs]
    return [f"- **`{' '.join(usage)}`**: {summary}", *(f"  {line}" for line in inner)]


@part
def tools(old: str) -> str:
    from instructions.tools.base import TOOLS, Risk

    blocks = []
    first_owners: dict[tuple[str, str], str] = {}
    for name, tool in sorted(TOOLS.items()):
        options = {}
        for key, field in tool.params.model_fields.items():
            facts = [role for role, holder in (("main", tool.main), ("body", tool.text)) if holder == key]
            if field.is_required():
                facts.append("required")
            elif field.default not in (None, ""):
                facts.append(f"`{json.dumps(field.default)}`")
            options[f"`{key}` ({', '.join(facts)})" if facts else f"`{key}`"] = field.description or ""
        blocks += [
            f"## `{name}`",
            f"*{'Changes' if tool.risk == Risk.CHANGE else 'Looks'}.* {one_line(tool.description)}",
            textwrap.indent(tool.example, "    "),
            "\n".join(explain_once(name, options, first_owners)),
        ]
    return "\n\n".join(filter(None, blocks))


@part
def routes(old: str) -> str:
    from ninja.openapi.schema import OpenAPISchema

    from conductor.urls import api

    class WithScopes(OpenAPISchema):
        def operation_security(self, operation: Any) -> Any:
            """The published schema says only that a route needs a token."""
            return [scope for auth in operation.auth_callbacks for scope in auth.scopes]

    document = WithScopes(api, "")
    schemas = document["components"]["schemas"]
    objects: dict[str, str] = {}

    def named_in(node: Any) -> list[str]:
        return re.findall(r"#/components/schemas/(\w+)", json.dumps(node, default=str))

    def mention(name: str) -> str:
        """The object's name in the docs. Its fields, and those of the objects inside it, are listed at the end."""
        schema = schemas[name]
        inner = [mention(each) for each in named_in(schema) if "properties" in schemas[each]]
        if set(schema["properties"]) == {"items", "count"}:
            return f"list of {inner[0]}"
        objects[name.removesuffix("Out")] = fields(schema, mark_optional=False)
        return name.removesuffix("Out")

    groups: dict[str, list[list[str]]] = {}
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            query = [one["name"] for one in route["parameters"] if one["in"] == "query"]
            query = [f"{name}=" for name in query if name not in ("limit", "offset")]
            scopes = route.get("security") or ["none"]
            groups.setdefault(route["tags"][0], []).append(
                [
                    f"`{method.upper()} /{path.lstrip('/')}{'?' if query else ''}{'&'.join(query)}`",
                    ", ".join(scopes[:-1] or scopes),  # the last is the operator's, which every route takes
                    "".join(f"`{{{fields(schemas[name])}}}`" for name in named_in(route.get("requestBody"))),
                    "".join(map(mention, named_in(route["responses"]))),
                    one_line(route.get("description")),
                ]
            )
    blocks = []
    for tag, rows in groups.items():
        blocks += [f"### {tag.capitalize()}", "\n".join(_route_line(*row) for row in rows)]
    listed = "\n".join(f"- {name}: `{{{names}}}`" for name, names in sorted(objects.items()))
    return "\n\n".join([*blocks, "### Objects", listed])


def _route_line(route: str, scopes: str, body: str, answer: str, description: str) -> str:
    signature = " ".join(filter(None, [f"- **{route}** ({scopes})", body, answer and f"→ {answer}"]))
    return f"{signature}. {description}" if description else signature


@part
def frames(old: str) -> str:
    from bridge.relay import frames as models

    types: dict[Any, str] = {
        models.Hello: "hello",
        models.FinalMessage: "browser.final_message",
        models.Receipt: "browser.delivery_receipt",
        models.Turn: "browser.turn",
        models.OpenPage: "browser.page",
        models.Trouble: "browser.problem",
    }
    rows = []
    for model in vars(models).values():
        if getattr(model, "__module__", "") == models.__name__ and model is not models.Versioned:
            schema, cells = model.model_json_schema(), []
            for name, field in schema["properties"].items():
                values = f" ({', '.join(f'`{value}`' for value in field['enum'])})" if "enum" in field else ""
                cells.append(f"`{name}`{'' if name in schema['required'] else '?'}{values}")
            rows.append([f"`{types[model]}`", ", ".join(cells)])
    return annotated(old, ["`type`", "Fields", "Answer"], rows)


@part
def variables(old: str) -> str:
    defaults: dict[str, str] = {}
    for path in [ROOT / "conductor/settings.py", *_sources()]:
        for name, number in re.findall(
            r'(?:_number|environ\.get)\("(CONDUCTOR_\w+|\w+_URL)"(?:, ([\d_]+))?', path.read_text()
        ):
            defaults.setdefault(name, f"{int(number):,}" if number else "")
    return annotated(old, ["Variable", "Default", "Sets"], ([f"`{name}`", defaults[name]] for name in sorted(defaults)))


@part
def round_errors(old: str) -> str:
    from bridge.deliveries.models import UNKNOWN_SITE
    from bridge.rounds.errors import ERRORS

    return annotated(old, ["`error_code`", "Cause"], ([f"`{code}`"] for code in [*ERRORS, UNKNOWN_SITE]))


@part
def holds(old: str) -> str:
    from instructions.conversations.models import HOLD_TEXTS

    return annotated(old, ["Reason", "Placed when"], ([f"`{reason}`"] for reason in HOLD_TEXTS))


@part
def mcp_tools(old: str) -> str:
    from bridge.hosts.adapters.mcp import Tools

    rows = []
    for name, method in vars(Tools).items():
        if not name.startswith("_"):
            _, *arguments = inspect.signature(method).parameters.values()
            cells = (f"`{one.name}`{'' if one.default is one.empty else '?'}" for one in arguments)
            rows.append([f"`{name}`", ", ".join(cells)])
    return annotated(old, ["Tool", "Arguments", "Returns"], rows)


@part
def sites(old: str) -> str:
    from bridge.browsers import shipped

    rows = (
        [
            site["label"],
            f"`{platform}`",
            ", ".join(f"`{origin.removeprefix('https://')}`" for origin in site["origins"]),
            site["evidence"]["level"],
            f"{site.get('budget_characters') or settings.TYPED_CHARACTERS:,}",
            "on" if site.get("on_at_install") else "off",
        ]
        for platform, site in shipped.definitions().items()
    )
    return table(["Site", "Platform", "Hosts", "Evidence", "[Budget](extension.md#a-turns-budget)", "At first"], rows)


@part
def controls(old: str) -> str:
    from bridge.browsers.selectors import MEANINGS

    return table(["Control", "Matches"], ([f"`{name}`", meaning] for name, meaning in MEANINGS.items()))


@part
def hooks(old: str) -> str:
    rows = []
    for path in _sources():
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node, following in pairwise([*ast.parse(path.read_text()).body, ast.Pass()]):
            if isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation).startswith("Hook["):
                name = ast.unparse(node.target)
                when = ast.literal_eval(following.value) if isinstance(following, ast.Expr) else ""
                handlers = sorted(map(_handler_name, getattr(import_module(module), name)))
                rows.append([f"`{module}.{name}`", one_line(when), ", ".join(handlers)])
    return table(["Hook", "Called", "Subscribers"], rows)


def _handler_name(handler: Callable[..., Any]) -> str:
    inline = "<" in handler.__qualname__
    return f"`{handler.__module__}`" if inline else f"`{handler.__module__}.{handler.__name__}`"


def _sources() -> list[Path]:
    return [path for app in APPS for path in sorted((ROOT / app).rglob("*.py"))]


@part
def headline(old: str) -> str:
    """The README's figures, so that the performance page is the only place to change them."""
    page = (ROOT / "docs/internals/performance.md").read_text()
    [round_trip] = re.findall(r"^\| `status`, median of [\d,]+ \| ([\d.]+ ms)", page, re.M)
    [memory] = re.findall(r"^\| Idle memory \| (\d+ MB)", page, re.M)
    turns = [
        int(ms) for row in re.findall(r"^\| (?:Firefox|Chromium) .*", page, re.M) for ms in re.findall(r"\d+", row)
    ]
    jobs = re.findall(r"^\| ((?:Read|Find).*?) \| (\d+) \| \d+ \| (\d+) \|", page, re.M)
    rows = "".join(f"| {' | '.join(job)} |\n" for job in jobs)
    return (
        "The messages that a job spends after your task, on real third-party source. The model is scripted and knows "
        "only what\nthe replies tell it; a real one, or a free plan, may need more.\n\n"
        f"| Job | ChatGPT or Claude | Gemini |\n| --- | --- | --- |\n{rows}\n"
        f"On two shared cores, a simple instruction takes {round_trip} in the server. Its result is on its way back to "
        f"the site\n{min(turns)} to {max(turns)} ms after the answer's last byte, with the pause between sends "
        f"(1 s by default) set to 0. The idle server\nholds {memory}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and exit with 1 if a page is stale")
    check = parser.parse_args().check
    os.environ["DJANGO_SETTINGS_MODULE"] = "conductor.settings"
    # Some hooks get a subscriber only in a cluster. Nothing here connects to anything.
    settings.DATABASE_URL, settings.CLUSTER = "postgresql://", True
    django.setup()
    problems: list[str] = []
    unused = set(PARTS)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        name, old = str(page.relative_to(ROOT)), page.read_text()
        unused -= {found[2] for found in PART.finditer(old)}
        new = PART.sub(lambda found: f"{found[1]}{PARTS[found[2]](found[3])}\n{found[4]}", old)
        if new != old and check:
            problems += difflib.unified_diff(
                old.splitlines(), new.splitlines(), name, "`make docs` writes", lineterm=""
            )
        elif new != old:
            page.write_text(new)
        if UNWRITTEN in new:
            problems.append(f"{name}: a new row says {UNWRITTEN}. Fill in its last column.")
    problems += [f"No page has the part {name}." for name in sorted(unused)]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
