"""Roles and the task pool, from each host."""

import json

import pytest

from tests.support.team import approve, clear, make_role, offered, taken

PLAN = '''role = "reviewer"
[[tasks]]
name = "café"
task = """Read it.
Twice."""
[[tasks]]
name = "sum"
task = "Sum up."
after = "café"
'''


@pytest.fixture
def shared(shared):
    yield shared
    clear(shared)


@pytest.mark.parametrize("kind", ["cli", "mcp", pytest.param("pi", marks=pytest.mark.slow)])
def test_asking_a_role_says_who_answered(shared, relay, start_host, kind):
    make_role(shared, "claude", "gemini")
    host = start_host(kind, shared)
    asking = host.ask("Is this sound?", role="reviewer")
    approve(shared)
    claude = offered(relay, "claude")
    claude.receipt(claude.offer, "held", reason="usage_limit")
    taken(relay, "gemini").say("Yes.")
    assert asking.result(60).text == "Yes."
    host.wait_until_said("gemini answered as reviewer")
    host.wait_until_said("Passed over: claude (usage limit).")


def test_roles_are_added_shown_and_removed(shared):
    shared.cli("role", "add", "critic", "claude:opus", "gemini@mine", "--instructions", "Be blunt.").check_returncode()
    assert shared.cli("role", "show", "critic").stdout == "critic: claude:opus, gemini@mine\n  Be blunt.\n"
    refused = shared.cli("role", "add", "critic", "bard")
    assert (refused.returncode, "no site 'bard'" in refused.stderr) == (2, True)
    shared.cli("role", "remove", "critic").check_returncode()
    assert "There are no roles" in shared.cli("role").stdout


def test_a_files_answers_are_written_to_a_folder_and_replace_nothing(shared, relay, cli):
    make_role(shared, "claude")
    (shared.workspace / "plan.toml").write_bytes(PLAN.replace("\n", "\r\n").encode("utf-16"))
    (out := shared.workspace / "out").mkdir()
    (out / "sum.md").write_text("mine")
    run = cli.start("tasks", "add", "plan.toml", "--out", "out")
    cli.wait_until_said("Waiting for approval")
    approve(shared)
    first = taken(relay, "claude")
    assert "Read it.\nTwice." in first.text
    first.say("Très bien.")
    relay.ask("browser.problem", **taken(relay, "claude").address, kind="incomplete", detail="stopped")
    assert (run.finish(), "1 answered, 1 failed" in run.stderr) == (1, True)

    group = shared.call("GET", "/tasks")["items"][0]["group"]
    run = cli.start("tasks", "retry", group, "--out", "out")
    approve(shared)
    taken(relay, "claude").say("All good.")
    assert (run.finish(), "2 answered\nWrote 2 answers" in run.stdout) == (0, True)
    written = {path.name: path.read_text() for path in out.iterdir()}
    assert written == {"café.md": "Très bien.\n", "sum.md": "mine", "sum-2.md": "All good.\n"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffOne\r\n\r\nTwo"),
        ("a.json", '["One", {"task": "Two"}]'),
        ("a.jsonl", '{"task": "One"}\n{"task": "Two", "role": "reviewer"}\n'),
    ],
)
def test_each_kind_of_file_gives_the_same_tasks(shared, name, content):
    make_role(shared, "claude")
    (shared.workspace / name).write_text(content)
    assert len(json.loads(shared.cli("tasks", "add", name, "--role", "reviewer", "--json").stdout)["tasks"]) == 2
    assert [line for line in shared.wait_for_consent()["detail"].split("\n") if "|" in line] == ["  | One", "  | Two"]


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.toml", b"[[tasks]\n", "not valid TOML"),
        ("a.txt", b"One", "names no role"),
        ("a.txt", b"\n", "no list of tasks"),
        ("a.yaml", b"- task: One", "is not read"),
        ("a.json", b'[{"name": "a", "task": "?", "role": "reviewer", "after": "a"}]', "cycle"),
    ],
)
def test_a_bad_file_is_explained(shared, name, content, told):
    make_role(shared, "claude")
    (shared.workspace / name).write_bytes(content)
    refused = shared.cli("tasks", "add", name)
    assert (refused.returncode, told in refused.stderr) == (2, True), refused.stderr


def test_a_name_in_place_of_an_id_is_explained(shared):
    refused = shared.cli("tasks", "retry", "risks")
    assert (refused.returncode, "whole id. `tasks` lists them" in refused.stderr) == (2, True), refused.stderr


def test_an_mcp_client_adds_tasks_once_and_reads_their_answers(shared, relay, start_host):
    make_role(shared, "claude")
    mcp = start_host("mcp", shared)
    assert "reviewer" in mcp.status()
    tasks = [{"name": "a", "task": "One", "role": "reviewer"}, {"task": "Two", "role": "reviewer", "after": ["a"]}]
    group, again = (mcp.call("add_tasks", tasks=tasks).structured_content for _ in range(2))
    assert again["id"] == group["id"]
    assert "Waiting for approval" in mcp.call("read_tasks", id=group["id"], wait_seconds=3600).content[0].text
    assert "2 tasks" in approve(shared)["title"]
    for answer in ("First.", "Second."):
        taken(relay, "claude").say(answer)
    assert mcp.call("read_tasks", id=group["id"]).content[0].text.endswith("2 answered")
    assert mcp.call("read_tasks", id=group["tasks"][1]["id"]).content[0].text == "Second."
