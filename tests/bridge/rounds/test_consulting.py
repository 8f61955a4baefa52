import pytest

from tests.support.rounds import opened_by
from tests.support.server import block
from tests.support.waiting import wait_until


@pytest.fixture
def allowed(shared):
    for target in ("chatgpt", "gemini", "claude", "chats"):
        shared.call("POST", "/policy-rules", {"effect": "allow", "tool": "ask", "target": target})


def consulted(relay, platform):
    """Take the question for a new conversation on this platform, and return that chat."""
    delivery = relay.expect("browser.deliver", platform=platform, conversation_id=None)
    chat = opened_by(relay, delivery)
    chat.receipt(delivery, conversation_id=chat.address["conversation_id"])
    chat.question = delivery["text"]
    return chat


@pytest.mark.parametrize("mode", ["ask", "auto"])
def test_asking_another_chat_takes_one_consent_and_returns_its_answer(shared, relay, mode):
    chat = relay.chat().bind(mode)
    chat.say(block("@gemini::ask\nIs this sound?\nBe blunt."))
    consent = shared.wait_for_consent()
    assert "Is this sound?" in consent["detail"]
    shared.call("POST", f"/consents/{consent['id']}/grant")
    gemini = consulted(relay, "gemini")
    assert "Is this sound?\nBe blunt." in gemini.question
    gemini.say(block("status"), model="2.5 Pro")
    assert f"## gemini (2.5 Pro) answers\n{block('status')}" in chat.reply()


def test_read_only_never_asks_another_chat(relay, allowed):
    assert "Policy denied it" in relay.chat().bind("read-only").exchange(block("@claude::ask::Well?"))


def test_a_follow_up_goes_to_the_same_conversation(relay, auto, allowed):
    auto.say(block("@claude::ask::First?"))
    claude = consulted(relay, "claude")
    claude.say("One.")
    auto.reply()
    auto.say(block("@claude::ask::Second?"))
    assert "Second?" in claude.reply()
    claude.say("Two.")
    assert "Two." in auto.reply()


def test_several_chats_answer_side_by_side_and_one_failure_loses_no_answer(relay, auto, allowed):
    auto.say(block("@chats::ask::Tabs or spaces?"))
    gemini, claude = consulted(relay, "gemini"), consulted(relay, "claude")
    gemini.say("Spaces.")
    assert relay.unread() == []
    relay.ask("browser.problem", **claude.address, kind="incomplete", detail="stopped")
    reply = auto.reply()
    assert all(part in reply for part in ("succeeded", "## claude did not answer", "## gemini answers\nSpaces."))


@pytest.mark.slow
def test_a_chat_that_stays_blocked_does_not_hold_back_the_others_answers(start_server, connect_relay):
    server = start_server(env={"CONDUCTOR_CONSENT_SECONDS": "2"})
    server.call("POST", "/policy-rules", {"effect": "allow", "tool": "ask", "target": "chats"})
    chat = (relay := connect_relay(server)).chat().bind("auto")
    chat.say(block("@chats::ask::Tabs or spaces?"))
    gemini = consulted(relay, "gemini")
    chat.receipt(relay.expect("browser.deliver", platform="claude"), "held", reason="login")
    wait_until(lambda: any(one["state"] == "failed" for one in server.call("GET", "/rounds")["items"]), 15)
    gemini.say("Spaces.")
    reply = chat.reply()
    assert all(part in reply for part in ("## claude did not answer", "sign in", "## gemini answers\nSpaces."))


def test_a_chat_never_asks_its_callers_and_depth_is_bounded(relay, auto, allowed):
    auto.say(block("@gemini::ask::Well?"))
    gemini = consulted(relay, "gemini").bind("auto")
    assert "chatgpt is asking you" in gemini.exchange(block("@chatgpt::ask::What do you think?"))
    gemini.say(block("@chats::ask::What do you think?"))
    claude = consulted(relay, "claude").bind("auto")
    assert "only 2 deep" in claude.exchange(block("@claude::ask::And you?"))
    claude.say("From the bottom.")
    assert "From the bottom." in gemini.reply()
    gemini.say("From the middle.")
    assert "From the middle." in auto.reply()


def test_cancelling_the_step_kills_its_rounds(shared, relay, auto, allowed):
    auto.say(block("@chats::ask::Well?"))
    consulted(relay, "gemini")
    shared.call("POST", f"/messages/{auto.overview()['last_message']['id']}/cancel")
    assert "interrupted" in auto.reply()
    assert [round["state"] for round in shared.call("GET", "/rounds?limit=2")["items"]] == ["killed"] * 2


def test_with_no_browser_a_chat_is_refused_at_once(shared):
    wait_until(lambda: not shared.call("GET", "/status")["browsers"])
    [error] = shared.submit(block("@claude::ask::Well?"))["errors"]
    assert (error["code"], error["message"].endswith("one of: @conductor.")) == ("target_offline", True)


@pytest.mark.parametrize(
    ("instruction", "told"),
    [
        ("describe", "@chats: `ask` puts a question"),
        ("describe::@claude", "@claude::ask takes `question`"),
        ("@claude::tell::Hello", "has only ask"),
        ("@claude::ask", "question"),
        ('@chats::ask::{"question": "Well?", "chats": ["bard"]}', "'chatgpt', 'gemini' or 'claude'"),
    ],
)
def test_the_model_is_told_how_to_ask(auto, instruction, told):
    assert told in auto.exchange(block(instruction))
