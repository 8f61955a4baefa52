from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.support.rounds import ask, attachment, consent_of, download, grant, kill, reaches, read


@pytest.fixture
def folder(shared, relay, tmp_path):
    """A folder for which the host `cli` has been allowed always."""
    (folder := tmp_path / "app").mkdir()
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    (folder / "plain.txt").symlink_to(folder / ".env")
    grant(shared, ask(shared, host="cli", folder=str(folder)), "always")
    return folder


def test_opening_uploading_and_the_workspace_are_asked_together_and_once(shared, relay):
    files = [attachment("a.png", b"\x89PNG\r\n\x1a\n\0", "/somewhere/a.png")]
    round = ask(shared, "Review this.", platform="gemini", host="mcp", attachments=files, workspace="project")
    [consent] = shared.pending_consents()
    assert consent["title"] == (
        "mcp wants to open a new gemini conversation and upload 1 file to gemini "
        "and let the chat read the workspace project"
    )
    assert all(part in consent["detail"] for part in ("/somewhere/a.png", "Review this.", str(shared.workspace)))
    assert shared.api("POST", f"/consents/{consent['id']}/grant", scope="api").status_code == 403
    grant(shared, round)
    [file] = relay.expect("browser.deliver")["attachments"]
    assert (file["media_type"], download(shared, file)) == ("image/png", b"\x89PNG\r\n\x1a\n\0")
    assert consent_of(shared, round)["state"] == "used"
    assert shared.call("GET", f"/threads/{round['thread']}")["mode"] == "read-only"


@pytest.mark.parametrize("fields", [{"attachments": [attachment("a.txt")]}, {"workspace": "project"}])
def test_a_bound_thread_still_asks_about_files_and_a_workspace(shared, chat, fields):
    round = ask(shared, thread=chat.thread, **fields)
    shared.call("POST", f"/consents/{round['consent_id']}/deny", {"reason": "Not that."})
    round = read(shared, round)
    assert (round["state"], round["error_code"]) == ("failed", "denied")
    assert "Not that." in round["error"]
    assert chat.relay.unread() == []
    assert chat.overview()["binding"]["workspace"] is None


def test_a_grant_does_not_reopen_a_workspace_that_its_question_did_not_name(shared, looking):
    round = ask(shared, thread=looking.thread, workspace="project", attachments=[attachment("a.txt")])
    assert "workspace" not in consent_of(shared, round)["title"]
    looking.bind(thread=looking.thread)
    shared.api("POST", f"/consents/{round['consent_id']}/grant")
    assert looking.overview()["binding"]["workspace"] is None
    round = reaches(shared, round, waiting_for="consent")
    assert "read the workspace project" in consent_of(shared, round)["title"]
    grant(shared, round)
    assert "```baa" in looking.reply()


def test_a_thread_that_was_denied_asks_again(shared, relay):
    round = ask(shared, platform="claude")
    shared.call("POST", f"/consents/{round['consent_id']}/deny")
    assert ask(shared, thread=round["thread"], platform="gemini")["waiting_for"] == "consent"


def test_killing_a_round_takes_its_question_back(shared, relay):
    kill(shared, round := ask(shared))
    assert consent_of(shared, round)["state"] == "cancelled"


@pytest.mark.parametrize(
    ("path", "fields", "asks"),
    [
        pytest.param("src/a.py", {}, False, id="inside"),
        pytest.param("../app2/a.py", {}, True, id="a sibling with the same start"),
        pytest.param("link.txt", {}, True, id="a link that leads out"),
        pytest.param(".env", {}, True, id="a likely secret"),
        pytest.param("plain.txt", {}, True, id="a link to a likely secret"),
        pytest.param(None, {}, True, id="no path"),
        pytest.param("a.py", {"host": "pi"}, True, id="another host"),
        pytest.param("a.py", {"folder": "/elsewhere"}, True, id="another folder"),
        pytest.param("a.py", {"workspace": "project"}, True, id="a workspace"),
    ],
)
def test_always_covers_only_that_hosts_ordinary_files_in_that_folder(shared, folder, path, fields, asks):
    files = [attachment("a.py", path=path and folder / path)]
    round = ask(shared, attachments=files, **{"host": "cli", "folder": str(folder)} | fields)
    assert (round["waiting_for"] == "consent") is asks


def test_the_operator_sees_the_rule_and_can_remove_it(shared, folder):
    [rule] = shared.call("GET", "/host-rules")["items"]
    assert (rule["host"], rule["folder"]) == ("cli", str(folder))
    shared.call("DELETE", f"/host-rules/{rule['id']}")
    assert ask(shared, host="cli", folder=str(folder))["waiting_for"] == "consent"


@pytest.mark.parametrize("fields", [{}, {"host": "cli"}, {"host": "cli", "folder": "/"}])
def test_always_is_not_offered_without_a_host_and_a_narrow_folder(shared, fields):
    assert [choice["id"] for choice in consent_of(shared, ask(shared, **fields))["choices"]] == ["once"]


def test_only_a_wait_through_consent_is_held_while_a_person_decides(shared, relay):
    round = ask(shared, wait=3600)
    with ThreadPoolExecutor() as pool:
        held = pool.submit(read, shared, round, "wait=60&through_consent=true")
        assert not wait([held], timeout=0.3).done
        kill(shared, round)
        assert held.result()["state"] == "killed"
