"""A site's marks, on each way from a chat to a file, a command or an agent."""

import pytest

from tests.support.rounds import opened_by, read, sent_round
from tests.support.server import block

CITED = 'It is \ue200entity\ue202["city","Paris"]\ue201 \ue200cite\ue202turn0search1\ue201.'
WRITE = "```baa\n@conductor::files/write::{}\nx = 1\n[cite_start]``` [cite: 3]\n"


@pytest.mark.parametrize("via", ["stream", "history", "dom"])
def test_a_rounds_answer_is_clean(shared, chat, via):
    round, _ = sent_round(chat)
    chat.say(CITED, via=via)
    assert read(shared, round)["reply"] == "It is Paris."


def test_an_answer_that_is_only_a_widget_fails_its_round(shared, chat):
    round, _ = sent_round(chat)
    chat.say('::chatgpt-content-reference{index="0"}\n')
    assert {"state": "failed", "error_code": "only_widgets"}.items() <= read(shared, round).items()


def test_a_cycle_gets_a_clean_task(shared, chat):
    cycle = shared.call("POST", "/cycles", {"task": "Fix it.", "thread": chat.thread}, scope="api")
    chat.reply()
    chat.say("[cite_start]Run make [cite: 2].")
    assert shared.call("GET", f"/cycles/{cycle['id']}?wait=60")["task"] == "Run make."


def test_a_consulting_chat_gets_a_clean_answer(shared, relay, auto):
    auto.say(block("@claude::ask::Where?"))
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant")
    claude = opened_by(relay, delivery := relay.expect("browser.deliver", platform="claude"))
    claude.receipt(delivery, conversation_id=claude.address["conversation_id"])
    claude.say(CITED)
    assert "answers\nIt is Paris." in auto.reply()


def test_a_file_is_clean_or_refused_whichever_way_its_message_came(start_server, connect_relay):
    server = start_server(mode="auto")
    chat = connect_relay(server).chat().bind()
    ways = {
        "socket": chat.exchange,
        "rest": lambda text: server.submit(text)["reply"],
        "command": lambda text: server.cli("run", "-", input=text).stdout,
    }
    for name, submit in ways.items():
        assert "longer fence" in submit(WRITE.format(name) + "```\n")
        assert "widget mark" in submit(block(f"exec::echo {CITED} > {name}"))
        assert not (server.workspace / name).exists()
        submit(WRITE.format(name))
        assert (server.workspace / name).read_text() == "x = 1\n"


def test_a_message_is_still_known_by_its_text_as_relayed(auto):
    text = f"{CITED}\n{block('status')}"
    auto.exchange(text, id="m1")
    assert auto.say(text, id="m1")["duplicate"]
