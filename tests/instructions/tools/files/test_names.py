import json
import re

import pytest

from instructions.tools.base import ToolError

EDIT = "<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    ("real", "typed"),
    [
        ("Screenshot 9.41.00\u202fAM.txt", "Screenshot 9.41.00 AM.txt"),
        ("cafe\u0301/menu.txt", "café/menu.txt"),
        ("Ann’s\u200b notes.txt", "Ann's notes.txt"),
    ],
)
def test_a_name_that_looks_the_same_is_offered_in_a_form_that_can_be_typed(disk, real, typed):
    disk.put({real: "old\n"})
    for tool, more in {"read": {}, "attach": {}, "edit": {"edits": EDIT}, "search": {"pattern": "o"}}.items():
        with pytest.raises(ToolError, match="does not exist") as refusal:
            disk.run(tool, path=typed, **more)
        offered = re.search(r'exist: (".*?")\.', str(refusal.value))[1]
        assert (offered.isascii(), json.loads(offered)) == (True, real)
    assert json.dumps(real) in disk.run("write", path=typed, content="twin\n").text


def test_no_private_name_is_offered(disk):
    disk.put({"private/key": "x"})
    with pytest.raises(ToolError, match="Use files/list"):
        disk.run("read", path="ｐrivate/key")


@pytest.mark.parametrize(("tool", "params"), [("edit", {"edits": EDIT}), ("write", {"content": "new\n"})])
def test_breaking_a_hard_link_is_said(disk, tool, params):
    disk.put({"one": "old\n", "alone": "old\n"})
    (disk.outside / "two").hardlink_to(disk.root / "one")
    assert "hard-linked with 1 other name" in disk.run(tool, path="one", **params).text
    assert (disk.get("one"), (disk.outside / "two").read_text()) == (b"new\n", "old\n")
    assert "link" not in disk.run(tool, path="alone", **params).text
