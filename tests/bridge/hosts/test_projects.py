"""Asking with a project, asking a council, and reading a long answer, through each host."""

import json

import pytest

from tests.support.asked import Turn, active_round, approve, bound_thread
from tests.support.councils import answer_all, review_and_sum_up
from tests.support.server import Server

pytestmark = pytest.mark.slow
LONG = "".join(f"line {number}\n" for number in range(9000))


def make_project(root):
    (root / "shop").mkdir(parents=True, exist_ok=True)
    for name in ("a.py", "b.py", "notes.md", ".env"):
        (root / "shop" / name).write_text(f"inside {name}\n")


def test_a_dry_run_needs_no_server_and_no_task(tmp_path, start_host):
    make_project((never_started := Server(tmp_path)).workspace)
    run = start_host("cli", never_started).start("ask", "--dry-run", "--file", "shop", "--exclude", "*.md")
    assert run.finish() == 0
    assert [line.split() for line in run.stdout.splitlines()[1:3]] == [["12", "shop/a.py"], ["12", "shop/b.py"]]
    assert run.stdout.splitlines()[3:] == [
        "Left out (excluded): shop/notes.md",
        "Left out (likely secret): shop/.env",
        "In all: 2 files, 24 bytes. Nothing was sent.",
    ]


@pytest.mark.parametrize(
    ("words", "piped"),
    [
        (["--file", "shop/a.py", "the task", "--file", "shop/b.py"], ""),
        (["--file", "shop/a.py", "shop/b.py"], "the task"),
    ],
)
def test_the_task_may_follow_a_file_or_be_piped_after_several(cli, shared, relay, words, piped):
    make_project(shared.workspace)
    run = cli.start("ask", *words, input=piped)
    approve(shared)
    turn = Turn(relay).answer("Fine.")
    assert all(text in turn.text for text in ("The task:\nthe task\n", "inside a.py", "inside b.py"))
    assert (run.finish(), run.stdout) == (0, "Fine.\n")


@pytest.mark.parametrize("kind", ["cli", "mcp", "pi"])
def test_a_council_reviews_a_folder(shared, relay, start_host, kind):
    make_project(shared.workspace)
    host = start_host(kind, shared)
    exclude = ["*.md"] if kind == "mcp" else "*.md"
    asking = host.ask("Which?", files=["shop"], exclude=exclude, council=True, review=True, platform="claude,gemini")
    detail = approve(shared)["detail"]
    assert ("shop/b.py" in detail, "notes.md" in detail, ".env" in detail) == (True, False, False)
    answer_all(relay, {"claude": "Spaces.", "gemini": "Either."})
    review_and_sum_up(relay, 2)

    text = asking.result(30).text
    assert text.startswith("## Summary, by claude\n```\nSpaces, though")
    assert "## Answer 2: gemini\n```\nEither.\n```" in text
    assert "Left out (likely secret): shop/.env" in host.said


def test_files_with_odd_names_do_not_stop_a_folder(cli, shared, relay):
    (folder := shared.workspace / "odd").mkdir()
    for name in ("two\nlines.py", "a\ttab.py", "caf\udce9.py", "x" * 250):
        (folder / name).write_text("inside\n")
    cli.ask("Which?", files=["odd"])
    approve(shared)
    assert Turn(relay).text.count("inside") == 4


def test_pis_model_is_told_what_was_left_out_and_reads_a_long_answer_in_pages(shared, relay, start_host):
    make_project(shared.workspace)
    pi = start_host("pi", shared)
    pi.model.replies.put(("conductor_ask", {"task": "?", "files": ["shop"], "dry_run": True}))
    pi.model.replies.put(("conductor_ask", {"task": "Go on.", "files": ["shop"], "exclude": ["*.md"]}))
    pi.type("Ask the chat.")
    approve(shared)
    pi.model.replies.put(("conductor_read", {"round_id": active_round(shared)["id"], "page": 3}))
    pi.model.replies.put("Thanks.")
    Turn(relay).answer(LONG)
    pi.expect(type="agent_settled")

    _, listed, first, last = pi.model.heard
    assert "In all: 3 files" in listed
    assert all(words in first for words in ("line 0", "page 1 of 3", "Left out (excluded): shop/notes.md"))
    assert ("line 8999" in first, "line 8999" in last) == (False, True)


def test_mcp_lists_files_and_reads_a_long_answer_in_pages(shared, relay, start_host):
    make_project(shared.workspace)
    mcp = start_host("mcp", shared)
    assert len(mcp.call("ask", task="?", files=["shop"], dry_run=True).structured_content["files"]) == 3
    asking = mcp.ask("Go on.", thread=bound_thread(relay), page=1)
    Turn(relay).answer(LONG)
    first = asking.result(30)

    whole = mcp.call("wait", round_id=first.round["id"])
    assert whole.content[0].text.strip() == whole.structured_content["reply"].strip() == LONG.strip()
    assert (first.round["pages"], first.round["reply"]) == (3, first.text)
    assert "and page 2 for the next" in first.round["note"]
    rest = [mcp.call("wait", round_id=first.round["id"], page=page) for page in (2, 3, 4)]
    assert (first.text + rest[0].content[0].text + rest[1].content[0].text).strip() == LONG.strip()
    assert (rest[2].is_error, len(json.dumps(rest[2].structured_content)) < 2000) == (True, True)
