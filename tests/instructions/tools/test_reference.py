"""docs/tools.md says what the tools' own schemas say."""

import json
import re
from pathlib import Path

import pytest

from instructions.language import fence, parse_message
from instructions.targets.base import Reach
from instructions.targets.registry import Targets
from instructions.tools.base import TOOLS, Risk
from instructions.workspaces.models import Workspace

REFERENCE = (Path(__file__).parents[3] / "docs/tools.md").read_text()
SECTIONS = dict(re.findall(r"^## `(\S+)`\n(.*?)(?=^## |\Z)", REFERENCE, re.M | re.S))


def test_every_tool_and_no_other_has_a_section():
    assert sorted(SECTIONS) == sorted(TOOLS)


@pytest.mark.parametrize("name", sorted(TOOLS))
def test_a_section_gives_the_tools_parameters_defaults_and_risk(name):
    tool, section = TOOLS[name], SECTIONS[name]
    expected = [
        (
            key,
            "required"
            if field.is_required()
            else ""
            if field.default in (None, "")
            else f"`{json.dumps(field.default)}`",
            " and ".join(role for role, holder in (("main", tool.main), ("body", tool.text)) if holder == key),
        )
        for key, field in tool.params.model_fields.items()
    ]
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*?)\|", section, re.M)
    assert [(key, default.strip(), role.strip()) for key, default, role in rows] == expected
    assert ("*Changes.*" if tool.risk == Risk.CHANGE else "*Looks.*") in section


@pytest.mark.parametrize("name", sorted(TOOLS))
def test_a_tools_example_is_a_correct_call_of_it(name):
    parsed = parse_message(fence(TOOLS[name].example, "baa"), Targets(Reach(Workspace())))
    assert ([call.tool for call in parsed.calls], parsed.problems) == ([name], ())
