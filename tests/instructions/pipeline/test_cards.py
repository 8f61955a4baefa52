"""One card a message: what it holds, that only what it showed is approved, and that it does not outlive its truth."""

import json
import re

import pytest

from tests.support import rounds
from tests.support.console import Console, text_of
from tests.support.server import block, blocks
from tests.support.waiting import wait_until


def overview(server):
    return server.call("GET", "/overview", scope="browser")


def decide(server, consent_id, verb="grant", **body):
    return server.api("POST", f"/consents/{consent_id}/{verb}", body, scope="browser")


def states(server, message):
    return [step["state"] for step in server.call("GET", f"/messages/{message['id']}")["instructions"]]


def ended(server, message):
    return [step["state"] for step in server.settled(message)["instructions"]]


def touches(*names):
    return blocks(*(f"exec::touch {name}" for name in names))


@pytest.fixture(scope="module")
def console(_shared_server):
    return Console(_shared_server)


def test_a_card_holds_the_explanation_the_steps_in_order_and_each_distinct_choice(shared, relay, asking):
    steps = blocks("files/write::a.txt\none", "status", "files/write::b.txt\ntwo", "exec::mkdir made")
    asking.say(f"Two files\u202e first.\n\n{steps}\n\nThen I check.")
    relay.chat().bind().say(touches("other"))

    now = overview(shared)

    card, other = now["cards"]
    titles = {consent["id"]: consent["title"].split("::")[1] for consent in now["consents"]}
    assert [titles[pk] for pk in card["consents"]] == ["files/write a.txt", "files/write b.txt", "exec"]
    assert card["explanation"] == "Two files⟨U+202E⟩ first.\nThen I check."
    assert card["choices"][0]["label"] == "Approve all 3 steps"
    offered = [choice["id"] for choice in card["choices"]]
    assert [offered.count(name) for name in ("once", "all", "edits", "auto")] == [1, 0, 1, 1]
    assert (len(other["consents"]), other["explanation"], other["choices"][0]["label"]) == (1, "", "Approve once")


def test_a_wider_choice_approves_the_whole_card_and_saves_only_its_own_rule(shared):
    message = shared.submit(blocks("exec::touch a", "exec::mkdir b", "exec::mkdir c"))
    (card,) = overview(shared)["cards"]
    choice = next(choice for choice in card["choices"] if "`mkdir`" in choice["detail"])

    assert decide(shared, choice["consent"], choice=choice["id"], also=card["consents"]).ok

    assert ended(shared, message) == ["succeeded"] * 3
    assert [shared.submit(block(f"exec::{name} d"))["state"] for name in ("mkdir", "touch")] == ["done", "waiting"]


@pytest.mark.parametrize("choice", ["once", "all"])
def test_only_the_consents_that_are_named_are_approved(shared, choice):
    message = shared.submit(touches("a", "b", "c"))
    first, second, third = overview(shared)["cards"][0]["consents"]

    assert decide(shared, first, choice=choice, also=[second]).ok

    wait_until(lambda: states(shared, message) == ["succeeded", "succeeded", "waiting"])
    assert overview(shared)["cards"][0]["consents"] == [third]


def test_a_card_that_has_changed_or_mixes_messages_approves_nothing(shared):
    message, other = shared.submit(touches("a", "b")), shared.submit(touches("c"))
    (first, second), (foreign,) = (card["consents"] for card in overview(shared)["cards"])
    assert decide(shared, first, also=[foreign]).json()["code"] == "not_on_card"
    assert decide(shared, first, "deny", also=[foreign]).json()["code"] == "not_on_card"
    decide(shared, second, "deny")

    assert decide(shared, second, also=[first]).status_code == 409
    assert decide(shared, first, also=[second]).status_code == 409

    assert (states(shared, message), states(shared, other)) == (["waiting", "denied"], ["waiting"])


def test_denying_a_card_also_denies_a_read_that_one_denial_would_leave_waiting(shared):
    (shared.workspace / ".env").write_text("A=1\n")
    message = shared.submit(blocks("exec::touch a", "exec::touch b", "files/read::.env"))
    ids = overview(shared)["cards"][0]["consents"]

    assert decide(shared, ids[0], "deny", also=ids, reason="No.").ok

    assert ended(shared, message) == ["denied", "skipped", "denied"]


def test_the_choice_all_leaves_out_a_step_that_was_asked_about_again(shared):
    (path := shared.workspace / "a.txt").write_text("old\n")
    message = shared.submit(blocks("files/write::a.txt\nnew", "exec::touch b", "exec::touch c"))
    first, second, _ = overview(shared)["cards"][0]["consents"]
    path.write_text("by hand\n")
    decide(shared, first)
    again = wait_until(lambda: [one["id"] for one in shared.pending_consents() if "by hand" in one["detail"]])
    assert overview(shared)["cards"][0]["consents"][0] == again[0]

    assert shared.cli("approve", second, "--all").returncode == 0

    assert (states(shared, message), path.read_text()) == (["waiting", "queued", "queued"], "by hand\n")


def test_the_list_that_an_older_extension_shows_never_ends_inside_a_message(shared):
    for count in (49, 3, 2):
        shared.submit(touches(*range(count)))

    now = overview(shared)

    assert ([len(card["consents"]) for card in now["cards"]], now["more_cards"]) == ([49, 3], 1)
    assert len(now["consents"]) == 52


def test_the_console_shows_every_step_of_a_card_and_approves_only_those(shared, console):
    message = shared.submit(touches(*(f"file{number}" for number in range(22))))
    page = console.page("approvals/")
    ids = overview(shared)["cards"][0]["consents"]
    assert ("touch file21" in text_of(page), page.text.count("<article")) == (True, 1)
    assert re.search(r'type="hidden" name="shown" value="([^"]*)"', page.text)[1] == " ".join(map(str, ids))

    console.submit(f"conductor/consent/{ids[0]}/grant/", choice="all")
    console.submit(f"conductor/consent/{ids[1]}/grant/", choice="once", shown=f"{ids[1]} {ids[2]}")

    wait_until(lambda: states(shared, message) == ["succeeded"] * 3 + ["waiting"] * 19)
    assert "damaged" in console.act(f"conductor/consent/{ids[3]}/grant/", choice="once", shown="x")


def test_a_card_with_a_step_too_long_for_the_inbox_is_approved_only_on_its_own_page(shared, console):
    shared.submit(blocks("exec::touch a", f"exec::touch b{' ' * 20_000}hidden"))
    inbox = console.page("approvals/").text
    assert ("/grant/" in inbox, "hidden<" in inbox, "cannot be approved here" in inbox) == (False, False, True)

    whole = console.page(re.search(r'href="([^"]*)">Read all of it', inbox)[1]).text

    assert all(part in whole for part in ("touch a", "hidden<", "Approve all 2 steps"))


def test_a_card_is_withdrawn_when_its_chat_becomes_read_only_and_no_other_is(shared, relay, asking):
    asking.say(touches("a"))
    relay.chat().bind().say(touches("b"))

    shared.call("PATCH", f"/bindings/{asking.binding['id']}", {"mode": "read-only"})

    assert "read-only" in asking.reply()
    assert [consent["detail"] for consent in shared.pending_consents()] == ["touch b"]


def test_a_card_is_withdrawn_when_always_on_another_covers_it(shared):
    _, covered, other = (shared.submit(block(f"exec::{text}")) for text in ("mkdir a", "mkdir b", "touch c"))

    decide(shared, shared.pending_consents()[0]["id"], choice="always")

    assert [consent["detail"] for consent in shared.pending_consents()] == ["touch c"]
    assert (ended(shared, covered), states(shared, other)) == (["succeeded"], ["waiting"])


def test_a_card_that_a_new_rule_denies_cannot_be_approved_even_at_once(shared):
    message = shared.submit(touches("a"))
    consent = shared.wait_for_consent()
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "exec", "pattern": "touch"})

    assert "withdrawn" in decide(shared, consent["id"]).json()["message"]

    assert ended(shared, message) == ["denied"]


def test_a_round_s_card_is_withdrawn_when_its_workspace_is_removed(shared, relay, console, tmp_path):
    (tmp_path / "doomed").mkdir()
    assert shared.cli("workspace", "add", tmp_path / "doomed").returncode == 0
    round = rounds.ask(shared, workspace="doomed")
    assert len(shared.pending_consents()) == 1

    pk = re.search(r"workspace/(\d+)/change/[^>]*>\s*doomed", console.page("instructions/workspace/").text)[1]

    console.submit(f"instructions/workspace/{pk}/delete/", post="yes")

    assert rounds.reaches(shared, round, state="failed")["error_code"] == "workspace_gone"
    assert (shared.pending_consents(), relay.unread()) == ([], [])


def test_a_running_command_shows_its_masked_output_so_far_until_it_is_stopped(shared, auto):
    key = "ghp_" + "aB3dE6gH9" * 4
    (shared.workspace / "key").write_text(key)
    command = "seq 5000; cat key; echo; until [ -e go ]; do sleep 0.1; done; echo later; sleep 600"
    auto.say(block(f"exec::{json.dumps({'command': command})}"))

    def showing(text):
        return wait_until(lambda: [step for step in auto.overview()["running"] if text in step["output"]])[0]

    step = showing("5000\n[masked:")
    assert (step["command"], key in step["output"], len(step["output"])) == (command, False, 4000)
    (shared.workspace / "go").touch()
    showing("later")
    shared.call("POST", f"/messages/{step['message_id']}/cancel", scope="browser")
    wait_until(lambda: auto.overview()["running"] == [])


def test_a_browser_undoes_only_in_its_own_chat_and_only_a_plan_that_it_was_shown(shared, auto):
    auto.exchange(blocks("files/write::a.txt\none", "exec::mkdir d && touch d/b"))
    auto.exchange(block("files/write::a.txt\ntwo"))
    changes = auto.overview()["changes"]
    assert (changes["files"], [message["files"] for message in changes["messages"]]) == (2, [1, 2])
    stranger = shared.cli("token", "create", "stranger", "--scope", "browser").stdout.strip()

    def post(verb, token=None, **body):
        route = f"/messages/{changes['first_message']}/{verb}"
        return shared.api("POST", route, {"and_later": True} | body, scope="browser", token=token).json()

    plan = post("undo", dry_run=True)["plan"]
    assert [post(verb)["code"] for verb in ("undo", "redo")] == ["plan_needed"] * 2
    assert post("undo", plan="0" * 16)["code"] == "plan_changed"
    assert [post(verb, stranger, plan=plan)["code"] for verb in ("undo", "redo")] == ["other_browser"] * 2
    assert post("undo", stranger, dry_run=True)["code"] == "other_browser"
    assert (shared.workspace / "a.txt").read_text() == "two\n"

    assert post("undo", plan=plan)["restored"] == ["a.txt", "d/b"]

    undone = auto.overview()["changes"]
    assert (undone["files"], undone["first_message"], undone["messages"][1]["undone"]) == (0, None, 2)
    post("redo", plan=post("redo", dry_run=True)["plan"])
    assert (shared.workspace / "a.txt").read_text() == "two\n"


@pytest.mark.parametrize("step", ["files/write::big.txt\n{}", "files/edit::big.txt\n{}"])
def test_a_diff_that_is_cut_still_shows_all_that_its_step_writes(shared, step):
    old = "".join(f"line {number}\n" for number in range(15_000))
    (shared.workspace / "big.txt").write_text(old)
    new = "the new text" if "write" in step else f"<<<<<<< SEARCH\n{old}=======\nthe new text\n>>>>>>> REPLACE"

    shared.submit(block(step.format(new)))

    diff, _, rest = shared.wait_for_consent()["detail"].partition("The diff is cut here")
    assert ("the new text" in diff, "the new text" in rest) == (False, True)


def edit(name, old, new):
    return f"files/edit::{name}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"


def test_a_card_whose_file_changes_shows_the_new_diff_and_is_then_approved_once(shared):
    (path := shared.workspace / "a.txt").write_text("one\n")
    steps = "files/write::b.txt\nb", edit("a.txt", "one", "two"), edit("a.txt", "two", "three")
    message = shared.submit(blocks(*steps))
    before = overview(shared)["cards"][0]["consents"]

    path.write_text("one\nby hand\n")

    renewed = wait_until(lambda: [one for one in overview(shared)["consents"] if "by hand" in one["detail"]][1:])
    (card,) = overview(shared)["cards"]
    assert ("-two\n+three" in renewed[0]["detail"], card["consents"][0]) == (True, before[0])
    assert decide(shared, before[0], also=before).status_code == 409
    assert decide(shared, before[0], also=card["consents"]).ok
    assert (ended(shared, message), path.read_text()) == (["succeeded"] * 3, "three\nby hand\n")


def test_a_card_is_withdrawn_when_its_write_would_now_lose_the_person_s_change(shared, asking):
    (path := shared.workspace / "a.txt").write_text("old\n")
    asking.exchange(block("files/read::a.txt"))
    asking.say(block("files/write::a.txt\nnew"))
    shared.wait_for_consent()

    path.write_text("by hand\n")

    assert "+by hand" in asking.reply()
    assert (shared.pending_consents(), path.read_text()) == ([], "by hand\n")


def test_a_round_s_card_names_its_chat_in_quotes(shared, relay, console):
    chat = rounds.bind_thread(relay)
    shared.call("PUT", f"/bindings/{chat.binding['id']}/name", {"name": "Reviewer"})

    rounds.ask(shared, thread=chat.thread, attachments=[rounds.attachment("notes.txt")])

    assert [card["chat_name"] for card in overview(shared)["cards"]] == ["Reviewer"]
    assert re.search("<q>.*>Reviewer<.*</q>", console.page("approvals/").text)


def test_a_browser_is_not_told_the_name_the_words_or_the_jobs_of_another_browser_s_chat(shared, relay, auto, asking):
    auto.exchange(block("jobs/start::sleep 600"))
    shared.call("PUT", f"/bindings/{asking.binding['id']}/name", {"name": "Private"})
    asking.say(f"About your illness.\n\n{touches('a')}")
    stranger = shared.cli("token", "create", "nosy", "--scope", "browser").stdout.strip()

    def told(token):
        (card,) = shared.api("GET", "/overview", token=token).json()["cards"]
        jobs = shared.api("GET", "/jobs?state=running", token=token).json()
        return card["chat_name"], card["explanation"], [job["command"] for job in jobs]

    assert told(relay.token) == ("Private", "About your illness.", ["sleep 600"])
    assert told(stranger) == ("", "", [])
