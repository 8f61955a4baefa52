import json
import re
from pathlib import Path

import pytest

from bridge.browsers import definitions, shipped

REFERENCE = Path(__file__).parents[2] / "docs/reference/site-definitions.md"


def example():
    return json.loads(re.search(r"```json\n(.*?)```", REFERENCE.read_text(), re.S)[1])


@pytest.mark.parametrize("path", sorted(shipped.EXTENSION.glob("sites/*/site.json")), ids=lambda path: path.parent.name)
def test_a_shipped_definition_is_valid_and_named_as_its_folder(path):
    data = json.loads(path.read_bytes())
    definition = definitions.parse(data)
    assert definition.as_data() == data
    assert definition.platform == path.parent.name
    assert definition.evidence.level in ("recorded", "described")


def test_the_example_in_the_reference_is_valid():
    assert definitions.parse(example()).as_data() == example()
