import json
import os
import re
import subprocess

import pytest

from tests.support.server import block

TOKEN = "ghp_" + "a1B2" * 9


def put(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def git(root, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
    return subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True, text=True).stdout


def commit(root, files, subject="Start"):
    put(root, files)
    git(root, "init", "--initial-branch=trunk")
    git(root, "add", "--all")
    git(root, "commit", "-m", subject)


def primer_of(chat):
    return chat.relay.server.call("GET", f"/bindings/{chat.binding['id']}/primer")


def test_the_primer_orients_and_says_what_it_holds(shared, relay):
    files = {"src/shop/cart.py": "x = 1\n" * 2000, "Makefile": "test:\n", "AGENTS.md": f"Use tabs. {TOKEN}\n"}
    commit(shared.workspace, files | {".gitignore": "out/\n"}, f"Open the shop with {TOKEN}")
    put(shared.workspace, {"Makefile": "test: all\n", "out/built.js": "", "new.txt": ""})
    binding = relay.chat().bind().binding
    for told in ("src/shop/: cart.py 12K", "## trunk", " M Makefile", "?? new.txt", "Open the shop", "`make test`"):
        assert told in binding["primer"]
    assert "Use tabs. [masked:" in binding["primer"]
    assert "rationed" in binding["primer"]
    assert (TOKEN in binding["primer"], "built.js" in binding["primer"]) == (False, False)
    assert binding["primer_contents"] == [
        "the workspace's path",
        "a map of the project's files",
        "the git branch, status and last commits",
        "how the tests seem to be run",
        "AGENTS.md",
    ]


def test_an_empty_folder_has_nothing_to_tell(asking):
    assert asking.binding["primer_contents"] == ["the workspace's path"]


@pytest.mark.parametrize("effect", ["deny", "ask"])
def test_what_a_rule_keeps_back_is_neither_read_nor_named(shared, asking, effect):
    commit(shared.workspace, {"hr/layoffs.txt": "", "AGENTS.md": "Confidential", "CLAUDE.md": "Be brief"}, "Merger")
    put(shared.workspace, {"hr/layoffs.txt": "changed", ".env": "A=1"})
    assert all(word in primer_of(asking)["text"] for word in ("layoffs", "Confidential", "Merger"))
    for tool, pattern in [("files/read", "hr/**"), ("files/read", "AGENTS.md"), ("exec", "git log")]:
        shared.call("POST", "/policy-rules", {"effect": effect, "tool": tool, "pattern": pattern})
    primer = primer_of(asking)
    assert [word for word in ("layoffs", "Confidential", "Merger", ".env") if word in primer["text"]] == []
    assert primer["contents"][-2:] == ["that AGENTS.md is left out: the read rules keep it back", "CLAUDE.md"]


@pytest.mark.parametrize(
    ("files", "told"),
    [
        pytest.param({"GEMINI.md": "Third", "CLAUDE.md": "Second", "AGENTS.md": " \n"}, "\nSecond\n", id="order"),
        pytest.param({"Agents.md": "One\rTwo\r\n"}, "\nOne\nTwo\n", id="another case, and old line ends"),
        pytest.param({"AGENTS.md": "Größe\r\nzählt".encode("utf-16")}, "\nGröße\nzählt\n", id="UTF-16"),
        pytest.param({"AGENTS.md": b"\x7fELF\0\0\1\2" * 20}, "AGENTS.md is left out: it holds binary", id="binary"),
        pytest.param({"AGENTS.md/a": ""}, "AGENTS.md is left out: not a regular file", id="a folder"),
        pytest.param({"package.json": '{"scripts": {"test": "x"}}', "yarn.lock": ""}, "`yarn test`", id="yarn"),
        pytest.param({"tests/conftest.py": "", ".venv/bin/python": ""}, "`.venv/bin/python -m pytest", id="pytest"),
        pytest.param({"test/test_a.py": "import unittest"}, "`python3 -m unittest discover -s test`", id="unittest"),
    ],
)
def test_projects_as_people_keep_them(shared, relay, files, told):
    put(shared.workspace, files)
    assert told in relay.chat().bind().binding["primer"]


def test_a_test_command_that_cannot_start_comes_last_and_says_why(start_server, connect_relay, tmp_path):
    put(tmp_path, {"bin/make": ""})
    (tmp_path / "bin/make").chmod(0o755)
    server = start_server(env={"PATH": str(tmp_path / "bin")})
    put(server.workspace, {"Makefile": "test:\n\tcd .\n\t@tox -q\n", "conftest.py": "", ".venv/bin/python": ""})
    chat = connect_relay(server).chat().bind()
    assert "`.venv/bin/python -m pytest -q` or `make test` (but tox is not on the PATH)." in chat.binding["primer"]
    put(tmp_path, {"bin/tox": ""})
    (tmp_path / "bin/tox").chmod(0o755)
    assert "`make test` or `.venv/bin/python -m pytest -q`." in primer_of(chat)["text"]


@pytest.mark.parametrize("target", ["../outside.md", ".env"])
def test_a_link_leads_the_primer_to_nothing_that_a_read_would_not_get(shared, relay, target):
    put(shared.workspace, {target: "Private words"})
    (shared.workspace / "AGENTS.md").symlink_to(target)
    primer = relay.chat().bind().binding["primer"]
    assert ("Private words" in primer, "AGENTS.md is left out" in primer) == (False, True)


@pytest.mark.parametrize(("features", "budget", "longest"), [([], 8000, 7500), (["long_turns"], 48_000, 11_500)])
def test_a_large_project_keeps_to_its_share_and_the_rest_can_be_read(shared, connect_relay, features, budget, longest):
    rules = [f"Rule {number} 🙂 is to keep ``` apart." for number in range(1, 400)]
    sources = {f"part{one}/module{other}.py": "" for one in range(40) for other in range(20)}
    commit(shared.workspace, sources | {"AGENTS.md": "\n\n" + "\n".join(rules)})
    put(shared.workspace, dict.fromkeys(sources, "changed"))
    chat = connect_relay(shared, features=features).chat().bind()
    chat.exchange(block("status"))
    text = primer_of(chat)["text"]
    assert longest - 1500 < len(text.encode("utf-16-le")) // 2 <= longest
    assert f"up to {budget:,} characters" in text
    assert all(told in text for told in ("./: part0/", "## trunk"))
    call = re.search(r"send @conductor::(files/read::\{.*\})", text)[1]
    shown = re.findall(r"Rule \d+ .*", text)
    assert shown == rules[: len(shown)]
    assert json.loads(call.partition("::")[2])["start_line"] == len(shown) + 3
    assert re.search(r"Rule \d+ .*", chat.exchange(block(call)))[0] == rules[len(shown)]


def test_git_runs_none_of_the_programs_that_a_repository_names(start_server, connect_relay, tmp_path):
    server = start_server(env={"CONDUCTOR_SANDBOX": "off"})
    root, ran = server.workspace, tmp_path / "ran"
    attributes = "a.txt filter=one\nb.txt filter=t=o.o\nc.txt filter=included\n"
    commit(root / "inner", {"a.txt": "a", ".gitattributes": attributes})
    commit(root, {"a.txt": "a", "b.txt": "b", "c.txt": "c", ".gitattributes": attributes})
    signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----\n\n"
    put(tmp_path, {"signed": git(root, "cat-file", "commit", "HEAD").replace("\n\n", signature, 1)})
    git(root, "update-ref", "HEAD", git(root, "hash-object", "-w", "-t", "commit", tmp_path / "signed").strip())

    def program(name, folder=tmp_path):
        put(folder, {name: f"#!/bin/sh\necho {name} >> {ran}\nexit 1\n"})
        (folder / name).chmod(0o755)
        return str(folder / name)

    settings = ["core.fsmonitor", "filter.one.clean", "filter.t=o.o.clean", "gpg.program"]
    for key in settings:
        git(root, "config", key, program(key))
    git(root, "config", "log.showSignature", "true")
    git(root, "config", "include.path", "more")
    git(root, "config", "--file", ".git/more", "filter.included.clean", program("included"))
    git(root / "inner", "config", "filter.one.clean", program("submodule"))
    program("post-index-change", root / ".git/hooks")
    for name in ("a.txt", "b.txt", "c.txt", "inner/a.txt", ".gitattributes"):
        os.utime(root / name, (1, 1))

    assert "## trunk (clean)\ncommit " in connect_relay(server).chat().bind().binding["primer"]
    assert not ran.exists()

    git(root, "status")
    git(root, "log")
    assert set(ran.read_text().split()) == {*settings, "included", "submodule", "post-index-change"}
