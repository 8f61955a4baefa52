import pytest

from tests.support.server import block, blocks
from tests.support.waiting import wait_until

TOUCH = block("exec::touch made")


def states(message):
    return [step["state"] for step in message["instructions"]]


def decide(server, consent, verb="grant", **body):
    return server.api("POST", f"/consents/{consent['id']}/{verb}", body or None)


def test_a_change_waits_for_one_consent_which_is_decided_once_and_used_up(shared):
    message = shared.submit(TOUCH)
    assert (message["state"], states(message), message["reply"]) == ("waiting", ["waiting"], None)
    (consent,) = shared.pending_consents()
    assert (consent["detail"], consent["format"]) == ("touch made", "command")
    assert not (shared.workspace / "made").exists()

    assert decide(shared, consent).ok
    assert states(shared.settled(message)) == ["succeeded"]
    assert [decide(shared, consent, verb).status_code for verb in ("grant", "deny")] == [409, 409]
    assert shared.submit(TOUCH)["state"] == "waiting"

    entries = shared.call("GET", "/journal?limit=30")["items"][::-1]
    mine = (f"message {message['id']}", f"consent {consent['id']}", f"instruction {message['instructions'][0]['id']}")
    assert [(entry["event"], entry["actor"]) for entry in entries if entry["subject"] in mine] == [
        ("message.received", "local scripts (api)"),
        ("consent.asked", "conductor"),
        ("consent.granted", "command line (operator)"),
        ("step.started", "conductor"),
        ("step.succeeded", "conductor"),
        ("message.done", "conductor"),
    ]


def test_a_denial_reaches_the_model_skips_later_changes_and_lets_reads_run(shared, asking):
    asking.say(blocks("exec::touch one", "exec::touch two", "status"))
    first, _ = shared.pending_consents()
    assert shared.cli("deny", first["id"], "--reason", "use the Makefile").returncode == 0
    reply = asking.reply()
    assert "denied. The person denied it: use the Makefile" in reply
    assert states(shared.settled(asking.overview()["last_message"])) == ["denied", "skipped", "succeeded"]
    assert (shared.pending_consents(), list(shared.workspace.iterdir())) == ([], [])


def test_steps_run_in_order_whichever_is_approved_first(shared):
    message = shared.submit(blocks("exec::echo 1 >> n", "exec::echo 2 >> n"))
    first, second = shared.pending_consents()
    decide(shared, second)
    assert shared.call("GET", f"/messages/{message['id']}?wait=5")["state"] == "waiting"
    decide(shared, first)
    shared.settled(message)
    assert (shared.workspace / "n").read_text() == "1\n2\n"


def test_a_messages_steps_are_approved_together_and_its_own_changes_lapse_nothing(shared):
    edit = "files/edit::a.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE"
    message = shared.submit(blocks("files/write::a.txt\none", "exec::echo end >> a.txt", edit))
    first, _, third = shared.pending_consents()
    assert "-one\n+two" in third["detail"]
    assert f"conductor approve {first['id']} --all" in shared.cli("approvals").stdout
    assert shared.cli("approve", first["id"], "--all").returncode == 0
    assert states(shared.settled(message)) == ["succeeded"] * 3
    assert (shared.workspace / "a.txt").read_text() == "two\nend\n"


def test_approval_for_a_write_lapses_when_someone_else_has_changed_the_file(shared):
    (path := shared.workspace / "a.txt").write_text("old\n")
    message = shared.submit(block("files/write::a.txt\nnew"))
    (consent,) = shared.pending_consents()
    assert "-old\n+new" in consent["detail"]
    path.write_text("by hand\n")
    decide(shared, consent)
    again = shared.wait_for_consent()
    assert ("-by hand\n+new" in again["detail"], "lapsed" in again["reason"]) == (True, True)
    assert path.read_text() == "by hand\n"
    decide(shared, again)
    shared.settled(message)
    assert path.read_text() == "new\n"


def test_always_shows_and_saves_a_narrow_rule(shared):
    message = shared.submit(block("exec::mkdir one"))
    (consent,) = shared.pending_consents()
    assert "`mkdir`" in next(choice["detail"] for choice in consent["choices"] if choice["id"] == "always")
    decide(shared, consent, choice="always")
    shared.settled(message)
    assert states(shared.submit(block("exec::mkdir two"))) == ["succeeded"]
    assert states(shared.submit(block("exec::mkdir three && touch four"))) == ["waiting"]


def test_switching_a_chat_to_auto_releases_its_other_steps_and_no_other_chat(shared, relay, asking):
    asking.say(blocks("exec::touch one", "exec::touch two"))
    decide(shared, shared.pending_consents()[0], choice="auto")
    assert asking.reply().count("succeeded") == 2
    assert "succeeded" in asking.exchange(TOUCH)
    relay.chat().bind().say(TOUCH)
    assert len(shared.pending_consents()) == 1


def test_a_choice_that_was_not_offered_is_refused(shared):
    shared.submit(TOUCH)
    assert decide(shared, shared.wait_for_consent(), choice="auto").status_code == 422


def test_policy_is_checked_again_at_the_claim(shared):
    message = shared.submit(blocks("exec::mkdir first", "exec::touch made"))
    first, second = shared.pending_consents()
    assert decide(shared, second).ok
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "exec", "pattern": "touch"})
    decide(shared, first)
    assert states(shared.settled(message)) == ["succeeded", "denied"]
    assert not (shared.workspace / "made").exists()


def test_a_grant_outlasts_a_pause(shared, asking):
    asking.say(TOUCH)
    conversation = f"/conversations/{asking.binding['conversation']}"
    shared.call("POST", f"{conversation}/pause")
    decide(shared, shared.wait_for_consent())
    assert asking.overview()["last_message"]["state"] == "waiting"
    shared.call("POST", f"{conversation}/resume")
    assert "succeeded" in asking.reply()


def test_read_only_denies_the_whole_message_and_lets_looking_run(shared, relay):
    chat = relay.chat().bind("read-only")
    reply = chat.exchange(blocks("status", "files/write::a.txt\nx"))
    assert "Block 1 (denied)" in reply
    assert "read-only" in reply
    message = shared.settled(chat.overview()["last_message"])
    assert (message["state"], states(message)) == ("rejected", ["skipped", "denied"])
    assert "succeeded" in chat.exchange(block("exec::ls -la"))


def test_hidden_characters_in_a_command_are_shown_to_the_person(shared):
    shared.submit(block("exec::touch a\u202eb"))
    assert shared.wait_for_consent()["detail"] == "touch a⟨U+202E⟩b"


@pytest.mark.slow
def test_an_expired_consent_pauses_the_chat_and_the_model_is_told_on_resume(start_server, connect_relay):
    server = start_server(env={"CONDUCTOR_CONSENT_SECONDS": "1"})
    chat = connect_relay(server).chat().bind()
    chat.say(TOUCH)
    consent = server.call("GET", "/consents")["items"][0]
    assert wait_until(lambda: chat.overview()["holds"])[0]["reason"] == "consent_expired"
    assert (decide(server, consent).status_code, chat.relay.unread()) == (409, [])
    server.call("POST", f"/conversations/{chat.binding['conversation']}/resume")
    assert "expired" in chat.reply()
    assert not (server.workspace / "made").exists()


def test_an_old_consent_cannot_switch_a_chat_that_has_become_read_only(shared, asking):
    asking.say(TOUCH)
    consent = shared.wait_for_consent()
    shared.call("PATCH", f"/bindings/{asking.binding['id']}", {"mode": "read-only"})
    assert decide(shared, consent, choice="auto").status_code == 409
    assert "denied" in asking.reply()
    assert asking.overview()["binding"]["mode"] == "read-only"


def test_nobody_is_asked_about_a_path_outside_the_workspace(shared):
    message = shared.submit(block("files/write::../outside.txt\nx"))
    assert (message["state"], "outside the workspace" in message["reply"]) == ("rejected", True)
