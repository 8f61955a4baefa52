"""What whole jobs cost a person: messages, characters and questions. The counts do not depend on the machine.

The projects are installed packages' source. To add a job, write a benchmark that sets the workspace up, gives
`scripted` to a model's script, checks the outcome and calls `report_cost`.
"""

import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import working_day
from tests.support.figures import report
from tests.support.scripted import ScriptedChat, text_of

KB = 1024
CLIENTS = {
    "ChatGPT": ("chatgpt", ["long_turns"]),
    "Claude": ("claude", ["long_turns"]),
    "Gemini": ("gemini", ["long_turns"]),
    "short turns": ("chatgpt", []),
}
WITH_TARGETS = ("ChatGPT", "Claude")


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def scripted(shared, connect_relay, client):
    """A chat in ask mode."""
    platform, features = CLIENTS[client]
    return ScriptedChat(connect_relay(shared, features=features).chat(platform=platform).bind())


@pytest.fixture
def report_cost(scripted, client):
    def report_cost(job, *, most_messages):
        cost, target = scripted.cost, most_messages if client in WITH_TARGETS else None
        report(f"{job}, {client}", cost.messages, "messages", at_most=target)
        report("", cost.characters, "characters")
        report("", cost.questions, "questions")
        assert target is None or cost.messages <= target

    return report_cost


def installed(module):
    return Path(find_spec(module).origin)


def copy_start(module, size_bytes, workspace):
    """Copy a module's first lines, up to just over this size. Return its name in the workspace, and its text."""
    data = installed(module).read_bytes()
    name, data = f"{module}.py", data[: data.index(b"\n", size_bytes) + 1]
    (workspace / name).write_bytes(data)
    return name, data.decode()


@pytest.mark.parametrize(
    ("module", "kilobytes", "most_messages"), [("django.forms.models", 50, 2), ("typing_extensions", 140, 4)]
)
def test_reading_a_file(shared, scripted, report_cost, module, kilobytes, most_messages):
    name, text = copy_start(module, kilobytes * KB, shared.workspace)
    assert text_of(scripted.read_on(f"files/read::{name}")) == text
    report_cost(f"Read a {kilobytes} KB file", most_messages=most_messages)


def test_reading_three_files(shared, scripted, report_cost):
    sizes = {"django.forms.fields": 20, "django.forms.widgets": 12, "django.forms.forms": 8}
    files = dict(copy_start(module, kilobytes * KB, shared.workspace) for module, kilobytes in sizes.items())
    shown = text_of(scripted.read_on(f"files/read::{json.dumps({'paths': [*files]})}"))
    assert shown == "\n".join(f"==> {name} <==\n{text}" for name, text in files.items())
    report_cost("Read three files of 40 KB in all", most_messages=1)


def fix_a_wrong_number(chat, command):
    """The task: "This command fails. Fix it." Nothing tells the script the file, the line or the numbers."""
    [failure] = chat.send(f"exec::{command}").results
    wrong, right = re.search(r"AssertionError: (\d+) != (\d+)", failure.text).groups()
    [found] = chat.send("files/search::" + json.dumps({"pattern": rf"\b{wrong}\b", "context": 2})).results
    [path] = re.findall(r"^([^\s:]+):\d+:", found.text, re.M)
    lines = "\n".join(re.findall(rf"^{re.escape(path)}[:-]\d+[:-](.*)", found.text, re.M))
    edit = f"files/edit::{path}\n<<<<<<< SEARCH\n{lines}\n=======\n{lines.replace(wrong, right)}\n>>>>>>> REPLACE"
    return chat.send(edit, f"exec::{command}").results


def test_fixing_a_planted_bug(shared, scripted, report_cost):
    project = shared.workspace / "websocket"
    shutil.copytree(installed("websocket").parent, project, ignore=shutil.ignore_patterns("__pycache__"))
    original = (project / "_url.py").read_text()
    (project / "_url.py").write_text(original.replace("port = 443", "port = 4433"))

    edit, tests = fix_a_wrong_number(scripted, "python3 -m unittest websocket.tests.test_url")
    assert (edit.state, tests.state, tests.text.split()[-1]) == ("succeeded", "succeeded", "OK")
    assert (project / "_url.py").read_text() == original
    report_cost("Find, fix and test a planted bug", most_messages=4)


@pytest.mark.parametrize("prefers", [working_day.OFFERS, ()], ids=["taking the offers", "approving once"])
def test_a_working_day(new_database, prefers):
    with working_day.desk(new_database()) as (server, _):
        questions, cost = working_day.live_the_day(server, prefers)
    targets = {"explore": 0, "install": 1 if prefers else None}
    report(f"A working day, {'taking the offers' if prefers else 'approving once'}", cost.questions, "questions")
    for part, count in questions.items():
        report(f"  {part}", count, "questions", at_most=targets.get(part))
    assert all(questions[part] <= most for part, most in targets.items() if most is not None)
