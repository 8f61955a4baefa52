"""The examples that the reference, `describe` and error replies show. test_docs.py checks that the page is current."""

import pytest

from instructions.language import fence, parse_message
from instructions.targets.base import Reach
from instructions.targets.registry import Targets
from instructions.tools.base import TOOLS
from instructions.workspaces.models import Workspace

pytestmark = pytest.mark.pure


@pytest.mark.parametrize("name", sorted(TOOLS))
def test_a_tools_example_is_a_correct_call_of_it(name):
    parsed = parse_message(fence(TOOLS[name].example, "baa"), Targets(Reach(Workspace())))
    assert ([call.tool for call in parsed.calls], parsed.problems) == ([name], ())
