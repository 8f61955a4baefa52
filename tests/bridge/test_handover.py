"""Carrying a chat's work on in a new chat: a real server, and minimal browsers."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from instructions.artifacts.paging import typed_length
from tests.support.console import Console, text_of
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
NEVER_ACTED_ON = "whose results it never acted on"
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


def route(chat):
    return f"/bindings/{chat.binding['id']}/handover"


def preview(chat):
    return chat.relay.server.call("GET", route(chat))["text"]


def move(chat, platform="claude"):
    new = chat.relay.chat(platform=platform)
    new.binding = chat.relay.server.call("POST", route(chat), new.address, scope="browser")
    return new


def leave_unsent(chat, text):
    chat.say(text)
    chat.receipt(delivery := chat.delivery(), "held", reason="usage_limit")
    return delivery


def refusal(response):
    return response.status_code, response.json()["code"]


def requests_of(server, chat):
    listed = server.call("GET", "/overview", scope="browser")["handovers"]
    return [(one["platform"], one["client_id"]) for one in listed if one["binding"] == chat.binding["id"]]


def test_the_primer_tells_of_this_chats_work_and_of_no_others(shared, relay, auto):
    other = relay.chat().bind("auto")
    (shared.workspace / "old.txt").write_text("old\n")
    auto.exchange(f"The task is to fix total(). The key is {KEY}.\n" + block("files/write::made.txt\nthe body"))
    other.exchange("Foreign notes.\n" + block("files/write::foreign.txt\nx"))
    auto.exchange(blocks("exec::rm old.txt; echo $((6 * 7)) failed", "jobs/start::echo up; sleep 60"))
    leave_unsent(auto, block("exec::echo $((9 * 9)) passed") + "\nThe count was ignored.")

    text = preview(auto)

    earlier, unsent = text.split(NEVER_ACTED_ON)
    assert "@conductor::files/write::hello.py" in earlier
    assert earlier.index("The task is to fix total().") < earlier.index("The count was ignored.")
    assert "old.txt: deleted\nmade.txt: added\n" in earlier
    assert re.search(r"Job \d+ is running: echo up; sleep 60", earlier)
    assert ("42 failed" in earlier, "81 passed" in unsent) == (True, True)
    assert [word for word in (KEY, "the body", "Foreign notes", "foreign.txt:") if word in text] == []
    assert [one["state"] for one in auto.overview()["deliveries"]] == ["held"]
    assert move(auto).binding["primer"] == text


def test_the_new_chat_gets_the_settings_rules_and_jobs_and_the_old_one_is_disconnected(shared, relay):
    old = relay.chat(principal="ada").bind("auto")
    shared.call("PATCH", f"/bindings/{old.binding['id']}", {"strict": True})
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "files/write", "binding": old.binding["id"]})
    leave_unsent(old, block("jobs/start::echo up; sleep 60"))
    new = relay.chat(platform="claude", principal="ada on claude")

    binding = shared.call("POST", route(old), new.address, scope="browser")

    assert [binding[name] for name in ("workspace", "mode", "strict", "identity")] == ["project", "auto", True, "MATCH"]
    assert "Policy denied it" in new.exchange(block("files/write::a.txt\nx"))
    [job] = new.overview()["jobs"]
    assert "is running" in new.exchange(block(f"jobs/output::{job['id']}"))
    old.say(block("exec::touch late.txt"))
    left = old.overview()
    assert (left["binding"], left["deliveries"], left["last_message"]["state"]) == (None, [], "rejected")
    shared.call("DELETE", f"/bindings/{binding['id']}")
    assert new.overview()["jobs"] == []


def test_a_step_that_waited_for_approval_is_withdrawn_and_said_never_to_have_run(shared, asking):
    asking.say(block("exec::touch waited.txt"))
    shared.wait_for_consent()

    primer = move(asking).binding["primer"]

    assert "(touch waited.txt): it never ran." in primer.split(NEVER_ACTED_ON)[1]
    assert (shared.pending_consents(), list(shared.workspace.iterdir())) == ([], [])


def test_an_unsent_rejection_is_passed_on(auto):
    leave_unsent(auto, block("files/raed::a.txt"))

    assert re.search("rejected whole.*files/raed", move(auto).binding["primer"])


def test_a_reply_that_the_person_dropped_stays_unsent_and_an_undo_is_told(shared, auto):
    auto.exchange(block("files/write::gone.txt\nx"))
    shared.call("POST", f"/messages/{auto.overview()['last_message']['id']}/undo")
    delivery = leave_unsent(auto, block("exec::echo private $((6 * 7))"))
    shared.call("POST", f"/deliveries/{delivery['delivery_id']}/drop")

    primer = move(auto).binding["primer"]

    assert ("gone.txt: undone by the person" in primer, "private 42" in primer) == (True, False)


@pytest.mark.exhaustive
def test_a_reply_that_went_again_shorter_does_not_count_as_dropped(server, connect_relay):
    chat = connect_relay(server, features=["long_turns"]).chat().bind("auto")
    chat.say(block("exec::seq 5000; echo $((6 * 7)) failed"))
    chat.receipt(chat.delivery(), "failed", reason="too_long")
    chat.reply()
    chat.exchange(block("status"))

    assert "42 failed" in preview(chat)


@pytest.mark.parametrize("was_sent", [False, True], ids=["never sent", "sent and never answered"])
def test_the_new_chat_reads_on_in_a_long_result_and_gets_each_line_once(shared, auto, was_sent):
    lines = [f"line {number:04} 🙂 of the file" for number in range(250)]
    (shared.workspace / "long.txt").write_text("\n".join(lines) + "\n")
    (auto.exchange if was_sent else lambda text: leave_unsent(auto, text))(block("files/read::long.txt"))

    new = move(auto)

    turns = [new.binding["primer"].split(NEVER_ACTED_ON)[1]]
    while call := re.search(r"@conductor::artifacts/read::\{.*?\}", turns[-1].rpartition("of the file")[2]):
        turns.append(new.exchange(block(call[0])))
    assert len(turns) > 1
    assert re.findall("line .* of the file", "\n".join(turns)) == lines


def test_work_and_an_unsent_reply_pass_through_a_chat_that_did_nothing(shared, auto):
    leave_unsent(auto, "Fixing total().\n" + block("exec::touch a.txt; echo $((6 * 7)) tests"))
    third = move(move(auto), "gemini")
    auto.bind("auto").exchange("Another job.\n" + block("status"))

    def primer():
        return shared.call("GET", f"/bindings/{third.binding['id']}/primer")["text"]

    assert "42 tests" in primer().split(NEVER_ACTED_ON)[1]
    assert ("Fixing total()." in primer(), "Another job." in primer()) == (True, False)

    third.exchange("Nearly done.\n" + block("files/write::b.txt\nx"))
    assert "taking over" not in primer()
    earlier = preview(third).split(NEVER_ACTED_ON)[0]
    assert all(
        part in earlier for part in ("Fixing total().", "Nearly done.", "b.txt: added\na.txt: added", "42 tests")
    )


def test_the_new_chat_hears_of_an_undo_of_the_old_ones_work_and_of_its_jobs_end(shared, auto):
    auto.exchange(block("files/write::gone.txt\nx"))
    written = auto.overview()["last_message"]["id"]
    auto.exchange(block("jobs/start::echo up; until [ -e go ]; do sleep 0.05; done; exit 3"))
    new = move(move(auto), "gemini")

    shared.call("POST", f"/messages/{written}/undo")
    (shared.workspace / "go").touch()
    wait_until(lambda: not new.overview()["jobs"])

    reply = new.exchange(block("status"))
    assert ("are gone: gone.txt" in reply, "ended with exit code 3" in reply) == (True, True)


def test_a_chat_that_has_said_nothing_hands_on_the_plain_primer(auto):
    assert move(auto).binding["primer"] == auto.binding["primer"]


@pytest.mark.parametrize("features", [[], ["long_turns"]], ids=["8,000", "full budget"])
def test_a_big_history_fits_the_new_sites_budget_with_something_of_each_kind(shared, connect_relay, features):
    chat = connect_relay(shared, features=features).chat().bind("auto")
    noise = "🙂 ```` " * 3000
    chat.exchange(f"The task. {noise}\n\n" + block("exec::for n in $(seq 150); do touch file-number-$n.txt; done"))
    leave_unsent(chat, f"{noise} The last word.\n\n" + blocks(*(f"exec::seq {n} 9000" for n in range(3))))

    text = shared.call("GET", f"{route(chat)}?platform=gemini")["text"]

    assert typed_length(text) <= (28_000 if features else 8000) - 500
    assert all(part in text for part in ("The task.", "The last word.", "(150 in all)", "(seq 0 9000): succeeded"))


def test_it_is_refused_while_a_step_runs_and_for_a_chat_that_is_in_use(shared, relay, auto):
    other = relay.chat().bind("read-only")
    for taken in (other, auto):
        assert refusal(shared.api("POST", route(auto), taken.address)) == (409, "not_new")
    assert other.overview()["binding"]["mode"] == "read-only"

    auto.say(block("exec::sleep 60"))
    wait_until(lambda: auto.overview()["running"])
    assert refusal(shared.api("POST", route(auto), relay.chat().address)) == (409, "step_running")
    assert auto.overview()["binding"]["id"] == auto.binding["id"]


def test_a_thread_is_refused(shared, relay):
    thread = relay.chat().bind(thread=uuid.uuid4().hex, workspace="project")

    assert refusal(shared.api("POST", route(thread), relay.chat().address)) == (409, "is_thread")


def test_of_two_handovers_at_once_only_one_happens(shared, relay, auto):
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda _: shared.api("POST", route(auto), relay.chat().address), range(2))

    assert sorted(answer.status_code for answer in answers) == [200, 404]


def test_the_chats_own_browser_is_asked_for_the_last_site_chosen_until_that_is_withdrawn(shared, connect_relay):
    own = connect_relay(shared, features=["handover"], platforms=["chatgpt", "claude"])
    connect_relay(shared, features=["handover"], platforms=["chatgpt", "claude"])
    chat = own.chat().bind("auto")
    chat.exchange(block("status"))
    assert refusal(shared.api("POST", route(chat), {"platform": "gemini"})) == (409, "no_browser")
    assert refusal(shared.api("POST", route(chat), {"platform": "cluade"})) == (422, "unknown_platform")

    for platform in ("chatgpt", "claude"):
        assert shared.api("POST", route(chat), {"platform": platform}).status_code == 202

    assert requests_of(shared, chat) == [("claude", own.client_id)]
    shared.call("DELETE", route(chat))
    assert requests_of(shared, chat) == []
    assert "succeeded" in chat.exchange(block("status"))


def test_the_command_and_the_console_show_the_primer_and_ask_the_browser(server, connect_relay):
    relay = connect_relay(server, features=["handover"])
    assert "No chat is connected" in server.cli("handover").stderr
    chat = relay.chat().bind("auto")
    chat.exchange("Fixing <b>total</b>.\n" + block("status"))
    number = chat.binding["conversation"]
    assert server.cli("handover", "--print").stdout == preview(chat) + "\n"

    relay.chat().bind("auto").exchange(block("status"))
    unsure = server.cli("handover", "claude")
    assert (unsure.returncode, f"  {number} (chatgpt" in unsure.stderr) == (1, True)
    assert "is opening a new chat on claude" in server.cli("handover", "claude", "--chat", number).stdout
    assert requests_of(server, chat) == [("claude", relay.client_id)]

    console, page = Console(server), f"instructions/conversation/{number}/handover/"
    assert page in console.page(f"instructions/conversation/{number}/").text
    assert "Fixing &lt;b&gt;total&lt;/b&gt;." in console.page(page).text
    assert "is opening a new chat on gemini" in console.act(page, platform="gemini")
    assert requests_of(server, chat) == [("gemini", relay.client_id)]

    move(chat, "gemini")
    assert requests_of(server, chat) == []
    timeline = text_of(console.page(page))
    assert ("no longer connected" in timeline, "went on in a new chat" in timeline) == (True, True)
