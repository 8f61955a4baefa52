"""A working day in `ask` mode, with real bubblewrap, pip, npm, Vite and pdb, on a server that has no privileges.

The person has a home and an environment of their own, whose only package indexes are on loopback.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support import unprivileged
from tests.support.commands import require_sandbox
from tests.support.needs import missing
from tests.support.packages import GREETING, PACKAGE, PackageIndex, Person
from tests.support.relay import Relay
from tests.support.scripted import ScriptedChat
from tests.support.server import Server
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
MODULES = ROOT / "tests/node_modules"
OFFERS = ("packages", "edits", "typing")
"""What a person takes who reads the choices: package installs, edits in this project, and all input to a job."""

PROJECT = {
    ".gitignore": ".venv\nnode_modules\n__pycache__\n.env\n",
    ".env": "SHOP_API_TOKEN=k3Jq9ZpXw7Lm2Vt8Rb5N\n",
    "README.md": "# Shop\n\nThe page is in web/, and the prices are in shop/.\n",
    "package.json": json.dumps({"name": "shop", "private": True, "type": "module", "scripts": {"dev": "vite web"}}),
    "web/index.html": '<!doctype html>\n<title>Untitled</title>\n<script type="module" src="/main.js"></script>\n',
    "web/main.js": 'document.body.append("TODO: greet");\n',
    "shop/prices.py": (
        "def total(prices):\n    result = 0\n    for price in prices:\n        result += price\n    return result\n\n\n"
        'print("TODO: greet", total([3, 4]))\n'
    ),
}


@contextmanager
def desk(database):
    """Yield the running server and its package index. `database` is the environment that names its database."""
    require_sandbox()
    if not ((MODULES / ".bin/vite").exists() and shutil.which("npm") and shutil.which("curl")):
        missing("needs curl, npm and the tests' Node packages")
    # Pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(dir="/tmp") as name, PackageIndex() as index:
        base = Path(name)
        person, server = Person(base / "home").use(index), Server(base)
        path = os.pathsep.join([person.env["PATH"], str(MODULES / ".bin"), str(MODULES)])
        server.env = person.env | database | {"PATH": path, "LANG": "C.UTF-8", "CONDUCTOR_HOME": str(server.home)}
        _make_project(server.workspace, server.env)
        unprivileged.hand_over(base)
        server.wrapper = unprivileged.wrapper(ROOT, sys.prefix, sys.base_prefix, Path(shutil.which("node")).parents[1])
        try:
            yield server.start(), index
        finally:
            server.stop()
        assert "Traceback" not in server.output, server.output


def _make_project(root, env):
    for name, text in PROJECT.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    (Path(env["HOME"]) / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.com\n")
    script = "git init -q -b main && git add . && git commit -qm 'Open the shop' && python3 -m venv .venv"
    subprocess.run(script, shell=True, cwd=root, env=env, check=True)


def live_the_day(server, prefers):
    """Return the questions that each part of the day asked, and what the whole day cost."""
    with closing(Relay(server, features=["long_turns"])) as relay:
        chat, questions = ScriptedChat(relay.chat().bind("ask"), prefers), {}
        for part in (explore, install, edit, serve, check, debug):
            before = chat.cost.questions
            part(chat)
            questions[part.__name__] = chat.cost.questions - before
        return questions, chat.cost


def _succeed(chat, *instructions):
    reply = chat.send(*instructions)
    assert [result.state for result in reply.results] == ["succeeded"] * len(instructions), reply.text
    return [result.text for result in reply.results]


def _call(tool, **params):
    return f"{tool}::{json.dumps(params)}"


def _start(chat, command, until, **options):
    """Start a job, and read on until its output matches. Return its number and that match."""
    [text] = _succeed(chat, _call("jobs/start", command=command, **options))
    job = int(re.match(r"Job (\d+) is running", text)[1])

    def read_on():
        nonlocal text
        if not (found := re.search(until, text, re.M)):
            offset = int(re.findall(r'What follows: \S+ \d+, "offset": (\d+)', text)[-1])
            text += _succeed(chat, _call("jobs/output", id=job, offset=offset, wait_seconds=60))[0]
        return found

    return job, wait_until(read_on, 120, f"{command} to be ready")


def explore(chat):
    looks = {
        "pwd && ls -la": "package.json",
        "id -u": f"{unprivileged.UID}\n",
        "git status --short --branch; git log --oneline -5; git branch -a": "Open the shop",
        "find . -type f -not -path './.git/*' -not -path './.venv/*' | sort | head -50": "./shop/prices.py",
        "cat README.md; echo ---; cat package.json": "vite web",
        "cd shop && sed -n 1,9p prices.py": "def total",
        "grep -rnE 'TODO|TOKEN' --exclude-dir=.venv --exclude-dir=.git .": "web/main.js:1:",
        "git blame web/main.js": "Ada",
        "wc -l web/* shop/*.py": "total",
        "node --version && npm --version && .venv/bin/python --version": "Python 3",
        ".venv/bin/pip list": "pip",
    }
    shown = _succeed(chat, *(f"exec::{command}" for command in looks), "files/read::web/index.html")
    for wanted, text in zip([*looks.values(), "Untitled"], shown, strict=True):
        assert wanted in text, text
        assert "SHOP_API_TOKEN" not in text


def install(chat):
    assert "Successfully installed" in _succeed(chat, f"exec::.venv/bin/pip install {PACKAGE}")[0]
    assert "added 1 package" in _succeed(chat, f"exec::npm install {PACKAGE}")[0]


def edit(chat):
    edits = [
        ("web/index.html", "<title>Untitled</title>", "<title>Shop</title>"),
        (
            "web/main.js",
            'document.body.append("TODO: greet");',
            f'import {{ hello }} from "{PACKAGE}";\ndocument.body.append(hello());',
        ),
        (
            "shop/prices.py",
            'print("TODO: greet", total([3, 4]))',
            f"import {PACKAGE}\n\nprint({PACKAGE}.hello(), total([3, 4]))",
        ),
    ]
    for path, old, new in edits:
        _succeed(chat, f"files/edit::{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE")


def serve(chat):
    _start(chat, "npm run dev", r"Local: +http://localhost:5173/")


def check(chat):
    """The last address is that of the installed package, as Vite has bundled it."""
    fetch = "curl -sS --fail localhost:5173"
    bundle = f"$({fetch}/main.js | grep -om1 '/[^\"]*{PACKAGE}\\.js[^\"]*')"
    [text] = _succeed(chat, f"exec::{fetch}/ && {fetch}{bundle} | grep hello")
    assert "<title>Shop</title>" in text
    assert "/@vite/client" in text
    assert GREETING in text


def debug(chat):
    job, _ = _start(chat, ".venv/bin/python -m pdb shop/prices.py", r"^\(Pdb\)", terminal=True)
    steps = [("b 4\nc\n", "-> result += price"), ("n\n", "-> for price"), ("p result, price\n", "(3, 3)")]
    for text, wanted in [*steps, ("cl 1\nc\n", f"{GREETING} 7"), ("q\n", "ended with exit code 0")]:
        [shown] = _succeed(chat, _call("jobs/input", id=job, text=text, wait_seconds=60))
        assert wanted in shown, shown
