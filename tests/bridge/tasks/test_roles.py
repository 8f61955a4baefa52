import pytest

from tests.support.console import Console, text_of
from tests.support.rounds import ask, attachment, bind_thread, consent_of, download, grant, kill, reaches, read
from tests.support.server import block
from tests.support.team import approve, make_role, offered, taken


def asked(server, task="Is this sound?", **fields):
    grant(server, round := ask(server, task, role="reviewer", **fields))
    return round


def test_the_first_member_gets_the_instructions_and_its_model_and_is_named(shared, relay):
    make_role(shared, {"platform": "claude", "model": "opus"}, "gemini", instructions="Be blunt.")
    round = ask(shared, "Is this sound?", role="reviewer")
    consent = consent_of(shared, round)
    assert consent["reason"] == "This goes to claude or gemini, under your account."
    assert "Role reviewer: Be blunt." in consent["detail"]
    assert relay.unread() == []
    grant(shared, round)
    claude = taken(relay, "claude")
    assert "Your role, reviewer:\nBe blunt.\n\nThe task:\nIs this sound?" in claude.text
    assert claude.offer["model"] == "opus"
    claude.say("Yes.")
    done = reaches(shared, round, state="answered")
    assert (done["reply"], done["platform"], done["role"], done["passed_over"]) == ("Yes.", "claude", "reviewer", [])
    ask(shared, "Why?", thread=done["thread"])
    assert "Why?" in claude.reply()


@pytest.mark.parametrize(
    ("state", "reason"),
    [("held", "usage_limit"), ("held", "login"), ("held", "challenge"), ("failed", "rejected")],
)
def test_the_next_member_takes_a_turn_that_was_turned_away_with_its_files_and_no_new_consent(
    shared, relay, state, reason
):
    make_role(shared, {"platform": "claude", "model": "opus"}, {"platform": "claude", "model": "haiku"}, "gemini")
    round = asked(shared, "Long. " * 2000, attachments=[attachment("a.txt", b"milk")])
    claude = offered(relay, "claude")
    claude.receipt(claude.offer, state, reason=reason)
    gemini = taken(relay, "gemini")
    own, envelope = gemini.offer["attachments"]
    assert (download(shared, own), b"Long. Long." in download(shared, envelope)) == (b"milk", True)
    assert gemini.offer["model"] is None
    gemini.say("Yes.")
    done = reaches(shared, round, state="answered")
    assert (done["platform"], done["passed_over"]) == ("gemini", [{"platform": "claude", "reason": reason}])
    assert (relay.unread(), shared.pending_consents()) == ([], [])
    assert claude.offer["page_key"] not in [one["page_key"] for one in shared.call("GET", "/bindings")["items"]]


def test_a_login_wall_that_the_page_reports_before_any_receipt_counts_too(shared, relay):
    make_role(shared, "claude", "gemini")
    asked(shared)
    page_key = offered(relay, "claude").offer["page_key"]
    relay.ask("browser.problem", platform="claude", page_key=page_key, kind="login", transport="page")
    assert "Is this sound?" in offered(relay, "gemini").text


def uncertain(chat):
    chat.receipt(chat.offer, "uncertain", reason="unconfirmed")


def at_its_limit_after_taking_it(chat):
    chat.receipt(chat.offer, conversation_id=chat.address["conversation_id"])
    chat.relay.ask("browser.problem", **chat.address, kind="usage_limit")


def signed_out_after_an_unanswered_offer(chat):
    chat.relay.reconnect()
    chat.receipt(offered(chat.relay, "claude").offer, "held", reason="login")


@pytest.mark.parametrize("event", [uncertain, at_its_limit_after_taking_it, signed_out_after_an_unanswered_offer])
def test_a_task_that_may_have_been_sent_goes_to_nobody_else(shared, relay, event):
    make_role(shared, "claude", "gemini")
    round = asked(shared)
    event(offered(relay, "claude"))
    now = reaches(shared, round, state="blocked")
    assert (now["platform"], now["passed_over"], relay.unread()) == ("claude", [], [])


def test_the_last_member_at_its_limit_waits_for_the_person(shared, relay):
    make_role(shared, "claude", "gemini")
    round = asked(shared)
    for platform in ("claude", "gemini"):
        chat = offered(relay, platform)
        chat.receipt(chat.offer, "held", reason="usage_limit")
    assert reaches(shared, round, state="blocked")["error_code"] == "usage_limit"
    assert relay.unread() == []


def test_a_site_at_its_limit_is_left_alone_until_the_person_says_otherwise(shared, relay):
    make_role(shared, "claude", "gemini")
    asked(shared)
    claude = offered(relay, "claude")
    claude.receipt(claude.offer, "held", reason="usage_limit")
    gemini = taken(relay, "gemini")
    second = asked(shared, "Second")
    assert (read(shared, second)["waiting_for"], relay.unread()) == ("member", [])
    gemini.say("One.")
    assert "Second" in taken(relay, "gemini").text
    shared.call("DELETE", "/walls")
    asked(shared, "Third")
    assert "Third" in offered(relay, "claude").text


def test_a_busy_member_is_passed_by_and_a_waiting_round_can_be_killed(shared, relay):
    make_role(shared, "claude", "gemini")
    _, _, third, _ = (asked(shared, task) for task in ("First", "Second", "Third", "Fourth"))
    claude, gemini = taken(relay, "claude"), taken(relay, "gemini")
    assert ("First" in claude.text, "Second" in gemini.text, relay.unread()) == (True, True, [])
    assert kill(shared, third)["state"] == "killed"
    gemini.say("Two.")
    assert "Fourth" in offered(relay, "gemini").text


def test_members_with_threads_need_no_consent_and_keep_their_chats(shared, relay):
    first, second = bind_thread(relay), bind_thread(relay)
    make_role(shared, *({"platform": "chatgpt", "thread": chat.thread} for chat in (first, second)))
    shared.call("POST", f"/conversations/{first.overview()['id']}/pause")
    round = ask(shared, "Well?", role="reviewer", idempotency_key=first.thread)
    assert "Well?" in second.reply()
    second.say("Fine.")
    again = ask(shared, "Well?", role="reviewer", idempotency_key=first.thread)
    assert (again["id"], again["thread"], again["reply"]) == (round["id"], second.thread, "Fine.")


def test_a_roles_workspace_is_named_in_the_consent_and_opened_read_only(shared, relay):
    (shared.workspace / "a.txt").write_text("milk")
    make_role(shared, "claude", workspace="project")
    ask(shared, role="reviewer")
    assert "read the workspace project" in approve(shared)["title"]
    claude = taken(relay, "claude")
    assert "milk" in claude.exchange(block("files/read::a.txt"))
    assert "Policy denied it" in claude.exchange(block("files/write::b.txt\nx"))


def test_a_chat_asks_a_role_is_told_who_answered_and_follows_up_there(shared, relay, auto):
    make_role(shared, "claude", "gemini", instructions="Be blunt.")
    assert "@role.reviewer: `ask`" in auto.exchange(block("describe"))
    auto.say(block("@role.reviewer::ask::Is this sound?"))
    assert approve(shared)["title"] == "@role.reviewer::ask, to claude or gemini"
    claude = offered(relay, "claude")
    claude.receipt(claude.offer, "held", reason="usage_limit")
    gemini = taken(relay, "gemini")
    gemini.say("No.", model="2.5 Pro")
    assert "## gemini (2.5 Pro), as reviewer, answers\nNo." in auto.reply()
    auto.say(block("@role.reviewer::ask::Why?"))
    approve(shared)
    assert "Why?" in gemini.reply()


def test_a_chat_does_not_reach_a_workspace_that_the_role_has_lost(shared, relay, auto):
    (shared.workspace / "a.txt").write_text("milk")
    make_role(shared, "claude", workspace="project")
    auto.say(block("@role.reviewer::ask::Is this sound?"))
    assert "may read the workspace project" in approve(shared)["title"]
    taken(relay, "claude").say("Yes.")
    auto.reply()
    make_role(shared, "claude")
    auto.say(block("@role.reviewer::ask::What is in a.txt?"))
    assert "workspace" not in approve(shared)["title"]
    again = offered(relay, "claude").offer
    assert again["conversation_id"] is None
    bindings = shared.call("GET", "/bindings")["items"]
    assert [one["workspace"] for one in bindings if one["page_key"] == again["page_key"]] == [None]


def test_a_grant_does_not_cover_members_that_were_added_while_it_waited(shared, relay, auto):
    make_role(shared, "claude")
    auto.say(block("@role.reviewer::ask::Is this sound?"))
    shared.wait_for_consent()
    make_role(shared, "gemini")
    assert approve(shared)["title"].endswith("to claude")
    assert shared.wait_for_consent()["title"].endswith("to gemini")
    assert relay.unread() == []


def test_a_member_may_ask_a_role_on_its_own_busy_site_but_not_its_caller(shared, relay, auto):
    shared.call("POST", "/policy-rules", {"effect": "allow", "tool": "ask", "target": "role.*"})
    make_role(shared, "claude")
    make_role(shared, "chatgpt", name="boss")
    auto.say(block("@role.reviewer::ask::Well?"))
    claude = taken(relay, "claude").bind("auto")
    assert "is asking you" in claude.exchange(block("@role.boss::ask::And you?"))
    claude.say(block("@role.reviewer::ask::A second look?"))
    assert "A second look?" in relay.expect("browser.deliver", platform="claude", conversation_id=None)["text"]


@pytest.mark.parametrize(
    ("path", "body", "told"),
    [
        ("/roles", {"name": "Big One", "members": [{"platform": "claude"}]}, "lower-case"),
        ("/roles", {"name": "a", "members": []}, "from 1 to 20"),
        ("/roles", {"name": "a", "members": [{"platform": "bard"}]}, "no site 'bard'"),
        ("/roles", {"name": "a", "members": [{"platform": "claude"}], "workspace": "x"}, "no workspace named x"),
        ("/rounds", {"task": "?", "role": "nobody"}, "Known: reviewer"),
        ("/rounds", {"task": "?", "role": "reviewer", "platform": "claude"}, "not both"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(shared, path, body, told):
    make_role(shared, "claude")
    response = shared.api("POST", path, body)
    assert (response.status_code, told in response.json()["message"]) == (422, True), response.text
    assert [role["name"] for role in shared.call("GET", "/roles")["items"]] == ["reviewer"]


def test_the_console_offers_examples_and_edits_a_role(shared):
    console = Console(shared)
    assert "Use reviewer" in text_of(console.page("bridge/role/"))
    assert "careful colleague" in text_of(console.page("bridge/role/add/?example=reviewer"))
    assert "no site 'bard'" in console.act("bridge/role/add/", name="reviewer", members="bard")
    listed = console.act("bridge/role/add/", name="reviewer", members="Claude:opus\r\n\r\ngemini", instructions="<b>Hi")
    assert ("claude:opus gemini" in listed, "<b>Hi" in listed, "Use reviewer" in listed) == (True, True, False)
    [role] = shared.call("GET", "/roles")["items"]
    assert role["members"][0] == {"platform": "claude", "model": "opus", "thread": None}
    assert "claude:opus\ngemini" in console.page(f"bridge/role/{role['id']}/change/").text
