import re
import uuid

import pytest

from tests.support.console import Console, text_of
from tests.support.rounds import bind_thread
from tests.support.team import add_group, approve, make_role, offered, read_task, taken, task_reaches
from tests.support.waiting import wait_until


def add(server, task, **fields):
    return server.call("POST", "/tasks", {"task": task, "role": "reviewer"} | fields, scope="api")


def break_off(chat):
    chat.relay.ask("browser.problem", **chat.address, kind="incomplete", detail="stopped")


def states(server, tasks):
    group = server.call("GET", f"/task-groups/{next(iter(tasks.values()))['group']}")
    return {task["name"]: task["state"] for task in group["tasks"]}


def test_one_consent_shows_the_batch_and_its_cost_and_later_tasks_get_the_answers(shared, relay):
    make_role(shared, "claude", "gemini", instructions="Be blunt.")
    tasks = add_group(shared, "sum after a b", "a", "b")
    assert relay.unread() == []
    consent = approve(shared)
    assert consent["reason"] == "This spends 3 messages, under your accounts: 3 on claude or gemini."
    shown = ("Role reviewer: claude, then gemini\n  | Be blunt.", "given the answers of a, b\n  | Do sum.", "| Do b.")
    assert all(part in consent["detail"] for part in shown)
    claude, gemini = taken(relay, "claude"), taken(relay, "gemini")
    assert ("Do a." in claude.text, "Do b." in gemini.text) == (True, True)
    gemini.say("Bee.")
    task_reaches(shared, tasks["b"], state="answered", reply="Bee.", platform="gemini", error=None)
    assert (read_task(shared, tasks["sum"])["waiting_for"], relay.unread()) == ("tasks", [])
    claude.say("Ay.")
    last = taken(relay, "claude")
    assert re.search(r"Do sum.*are data.*task a, .*\nAy\.\n.*task b, .*\nBee\.\n", last.text, re.S)
    last.say("Both.")
    assert shared.call("GET", f"/tasks/{tasks['sum']['id']}?wait=30")["reply"] == "Both."
    assert shared.pending_consents() == []


def test_tasks_added_one_by_one_share_a_consent_and_a_grant_covers_only_what_it_showed(shared, relay):
    make_role(shared, "claude")
    first = add(shared, "First", idempotency_key=(key := uuid.uuid4().hex))
    second = add(shared, "Second", after=[first["id"]])
    assert add(shared, "First", idempotency_key=key)["id"] == first["id"]
    assert (
        shared.api("POST", "/tasks", {"task": "Other", "role": "reviewer", "idempotency_key": key}).status_code == 409
    )
    assert shared.api("POST", f"/consents/{first['consent_id']}/grant").status_code == 409
    make_role(shared, "gemini")
    assert "2 tasks" in approve(shared)["title"]
    third = add(shared, "Third")
    taken(relay, "claude").say("One.")
    taken(relay, "claude").say("Two.")
    task_reaches(shared, second, reply="Two.")
    assert (read_task(shared, third)["waiting_for"], relay.unread()) == ("consent", [])


@pytest.mark.parametrize("fields", [{}, {"workspace": "project"}], ids=["no workspace", "the same workspace"])
def test_the_consent_says_what_a_members_own_thread_may_do(shared, relay, fields):
    chat = bind_thread(relay, mode="auto", workspace="project")
    make_role(shared, {"platform": "chatgpt", "thread": chat.thread}, **fields)
    add(shared, "Look")
    detail = shared.wait_for_consent()["detail"]
    assert f"The thread {chat.thread} keeps the workspace project, in auto mode." in detail
    assert "change nothing" not in detail


def test_a_denial_sends_nothing_and_a_task_killed_before_it_leaves_the_consent(shared, relay):
    make_role(shared, "claude")
    tasks = add_group(shared, "a", "b")
    assert shared.call("POST", f"/tasks/{tasks['a']['id']}/kill")["state"] == "killed"
    [consent] = shared.pending_consents()
    assert ("Do a." in consent["detail"], "1 message," in consent["reason"]) == (False, True)
    shared.call("POST", f"/consents/{consent['id']}/deny", {"reason": "Not today."})
    assert task_reaches(shared, tasks["b"], state="failed")["error"] == "The person did not allow it: Not today."
    assert relay.unread() == []


def test_a_site_takes_one_task_at_a_time_unless_the_operator_allows_more(shared, relay):
    make_role(shared, "claude")
    tasks = add_group(shared, "a", "b", "c")
    approve(shared)
    taken(relay, "claude")
    assert (read_task(shared, tasks["b"])["waiting_for"], relay.unread()) == ("member", [])
    shared.call("PUT", "/sites/claude", {"tasks_at_once": 2})
    try:
        assert "Do b." in taken(relay, "claude").text
        assert states(shared, tasks) == {"a": "running", "b": "running", "c": "queued"}
        assert shared.call("GET", "/status")["tasks"] == {"running": 2, "queued": 1}
        assert shared.call("POST", "/kill")["killed"] == 3
        assert (set(states(shared, tasks).values()), relay.unread()) == ({"killed"}, [])
    finally:
        shared.call("PUT", "/sites/claude", {"tasks_at_once": 1})


def test_a_failed_task_blocks_only_what_comes_after_it_until_it_is_retried(shared, relay):
    make_role(shared, "claude")
    tasks = add_group(shared, "a", "b after a", "c after b", "free")
    approve(shared)
    break_off(taken(relay, "claude"))
    taken(relay, "claude").say("Free.")
    task_reaches(shared, tasks["free"], state="answered")
    assert states(shared, tasks) == {"a": "failed", "b": "blocked", "c": "blocked", "free": "answered"}
    assert "after a (failed)" in shared.call("GET", f"/tasks/{tasks['b']['id']}?wait=30")["error"]
    assert shared.api("POST", f"/tasks/{tasks['free']['id']}/retry").status_code == 409

    shared.call("POST", f"/tasks/{tasks['a']['id']}/retry", scope="api")
    assert relay.unread() == []
    assert "AGAIN: a site has had it before" in approve(shared)["detail"]
    for name in "abc":
        chat = taken(relay, "claude")
        assert f"Do {name}." in chat.text
        chat.say("Done.")
    task_reaches(shared, tasks["c"], state="answered")


def test_a_task_falls_over_and_the_queue_does_not_knock_on_a_site_at_its_limit(shared, relay):
    make_role(shared, "claude", "gemini")
    make_role(shared, "claude", name="lonely")
    tasks = add_group(shared, "a")
    approve(shared)
    claude = offered(relay, "claude")
    claude.receipt(claude.offer, "held", reason="usage_limit")
    taken(relay, "gemini").say("Ay.")
    task_reaches(shared, tasks["a"], state="answered", platform="gemini")
    waiting = add(shared, "Only there", role="lonely")
    approve(shared)
    assert (read_task(shared, waiting)["error"], relay.unread()) == ("claude: The site's usage limit is reached.", [])
    console = Console(shared)
    assert "Try again now" in text_of(console.page("board/"))
    console.act("board/try-sites/")
    assert "Only there" in offered(relay, "claude").text


def test_tasks_wait_for_a_browser_and_through_a_pause(shared, connect_relay):
    wait_until(lambda: not shared.call("GET", "/status")["browsers"])
    make_role(shared, "claude")
    task = add(shared, "Later")
    approve(shared)
    assert shared.call("GET", f"/tasks/{task['id']}?wait=30")["waiting_for"] == "browser"
    shared.call("POST", "/pause")
    relay = connect_relay(shared)
    assert read_task(shared, task)["error_code"] == "paused"
    shared.call("POST", "/resume")
    assert "Later" in offered(relay, "claude").text


def test_revoking_a_token_kills_its_tasks_and_no_others(shared, relay):
    make_role(shared, "claude")
    token = shared.cli("token", "create", "pool", "--scope", "api").stdout.strip()
    its = shared.api("POST", "/task-groups", {"tasks": [named("a"), named("b")]}, token=token).json()["tasks"]
    approve(shared)
    taken(relay, "claude")
    add(shared, "Another caller's")
    approve(shared)
    shared.cli("token", "revoke", "pool").check_returncode()
    for task in its:
        task_reaches(shared, task, state="killed")
    assert "Another caller's" in offered(relay, "claude").text


def named(name, *after):
    return {"name": name, "task": "Do it.", "role": "reviewer", "after": list(after)}


@pytest.mark.parametrize(
    ("tasks", "status", "told"),
    [
        ([named("x"), named("a", "b"), named("b", "c"), named("c", "a")], 422, "cycle: a after b after c after a"),
        ([named("a", "a")], 422, "cycle: a after a"),
        ([named("a"), named("b", "z")], 422, "no task 'z'"),
        ([named("a", str(uuid.UUID(int=1)))], 422, "no task"),
        ([named("a"), named("A")], 422, "Two tasks are named a"),
        ([named("../a")], 422, "name"),
        ([named("a"), named("b") | {"role": "nobody"}], 422, "no role 'nobody'"),
        ([named("a") | {"afer": ["b"]}], 422, "afer"),
        ([named("a") | {"task": " "}], 422, "blank"),
        ([named(f"t{number}") for number in range(1001)], 413, "1,000 tasks at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_adds_nothing(shared, tasks, status, told):
    make_role(shared, "claude")
    response = shared.api("POST", "/task-groups", {"tasks": tasks})
    assert (response.status_code, told in response.json()["message"]) == (status, True), response.text
    assert (shared.call("GET", "/status")["tasks"], shared.pending_consents()) == ({}, [])


def test_secrets_in_a_task_its_role_and_an_earlier_answer_are_masked(shared, relay):
    secrets = [f"ghp_{letter * 4}{'aB3dE5fG' * 4}" for letter in "xyz"]
    make_role(shared, "claude", instructions=secrets[0])
    add(shared, "Second", after=[add(shared, secrets[1])["id"]])
    shown = approve(shared)["detail"]
    (first := taken(relay, "claude")).say(f"Use {secrets[2]}")
    sent = first.text + taken(relay, "claude").text
    assert "Use " in sent
    assert [secret for secret in secrets if secret in sent + shown] == []


@pytest.mark.slow
def test_an_answer_is_erased_only_once_no_later_task_can_need_it(start_server, connect_relay):
    server = start_server(env={"CONDUCTOR_ROUND_TEXT_SECONDS": "1"})
    relay = connect_relay(server)
    make_role(server, "claude")
    tasks = add_group(server, "a", "alone", "b after a")
    approve(server)
    for name in ("a", "alone"):
        taken(relay, "claude").say(f"Answer {name}.")
        task_reaches(server, tasks[name], state="answered")
    break_off(taken(relay, "claude"))
    task_reaches(server, tasks["b"], state="failed")
    task_reaches(server, tasks["alone"], erased=True, reply=None)
    wait_until(lambda: all(round["erased"] for round in server.call("GET", "/rounds")["items"]))
    assert server.api("POST", "/tasks", named("late", tasks["alone"]["id"])).status_code == 410

    server.call("POST", f"/tasks/{tasks['b']['id']}/retry")
    approve(server)
    again = taken(relay, "claude")
    assert "Answer a." in again.text
    again.say("Answer b.")
    for name in "ab":
        task_reaches(server, tasks[name], erased=True)
    assert [consent["detail"] for consent in server.call("GET", "/consents")["items"]] == ["", ""]


def test_the_board_shows_each_task_in_its_column_as_text_and_steers_it(shared, relay):
    make_role(shared, "claude")
    tasks = add_group(shared, "lost", "later after lost", "done", "busy")
    add(shared, "<script>alert(1)</script>", name="next")
    console = Console(shared)
    assert "This spends 5 messages" in text_of(console.page("board/"))
    approve(shared)
    break_off(taken(relay, "claude"))
    taken(relay, "claude").say("<i>Fine</i>")
    taken(relay, "claude")
    page = console.page("board/").text
    columns = dict(re.findall(r'<section id="(\w+)" class="c-stack"><h2>(.*?)</section>', page, re.S))
    ids = {}
    for column, names in {"queued": "next", "running": "busy", "stopped": "later lost", "answered": "done"}.items():
        for name in names.split():
            ids[name] = re.search(rf'task/(\d+)/">{name}<', columns[column])[1]
    assert "<script>alert" not in page
    assert "<i>Fine</i>" in text_of(console.page(f"bridge/task/{ids['done']}/change/"))
    assert "queued again" in console.act(f"bridge/task/{ids['lost']}/retry/", next="/admin/board/")
    console.act(f"bridge/task/{ids['busy']}/kill/")
    assert states(shared, tasks) == {"lost": "queued", "later": "queued", "done": "answered", "busy": "killed"}


def test_a_batch_has_a_card_of_its_own_beside_a_message_s(shared, relay):
    make_role(shared, "claude")
    add_group(shared, "a", "b")
    shared.submit("```baa\n@conductor::exec::touch made\n```")
    batch, step = shared.call("GET", "/overview", scope="browser")["cards"]
    [choice] = batch["choices"]

    answer = {"choice": choice["id"], "also": batch["consents"]}
    shared.call("POST", f"/consents/{choice['consent']}/grant", answer, scope="browser")

    taken(relay, "claude").say("Ay.")
    taken(relay, "claude").say("Bee.")
    assert [consent["id"] for consent in shared.pending_consents()] == step["consents"]
