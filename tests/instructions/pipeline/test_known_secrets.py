"""A real server with secrets in its environment and in a .env file, and every way by which text leaves for a chat."""

import json
import sys
import uuid

import pytest
from django.conf import settings

from tests.support import mcp_server, rounds
from tests.support.console import Console, text_of
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

PASSWORD, PAT = "maple-tiger-41", "q7ZxT2mKp9RvB4nLw8YcD3fH"
MASK = "[masked:secret]"


def list_variables(server, names):
    console = Console(server)
    form = console.page("instructions/workspace/1/change/")
    assert "Passed variables" in text_of(form)
    fields = {"name": "project", "mode": "auto", "passed_variables": names}
    return console.act("instructions/workspace/1/change/", **fields)


@pytest.mark.parametrize("sandbox", ["on", "off"])
def test_the_servers_secrets_reach_a_command_only_when_listed_and_then_are_masked(start_server, sandbox):
    env = {"DB_PASSWORD": PASSWORD, "GH_PAT": PAT, "SORT_KEY": "created_at", "CONDUCTOR_SANDBOX": sandbox}
    server = start_server("auto", env)
    for tool in ("exec", "jobs/start"):
        server.call("POST", "/policy-rules", {"effect": "allow", "tool": tool})

    def reply(instruction):
        return server.submit(block(instruction))["reply"]

    refused = reply("exec::printenv DB_PASSWORD")
    assert "DB_PASSWORD may hold a secret" in refused
    assert "Passed variables" in refused
    assert "SORT_KEY=created_at" in reply("exec::env | tee seen.txt")
    assert "DB_PASSWORD" not in (server.workspace / "seen.txt").read_text()
    assert "GH_PAT" not in (server.workspace / "seen.txt").read_text()

    assert "names only" in list_variables(server, f"DB_PASSWORD={PASSWORD}")
    list_variables(server, "DB_*")
    for tool in ("exec", "jobs/start"):
        shown = reply(f'{tool}::echo "got $DB_PASSWORD, $GH_PAT." | tee seen.txt')
        assert f"got {MASK}, ." in shown
        assert (server.workspace / "seen.txt").read_text() == f"got {PASSWORD}, .\n"


@pytest.fixture
def secret(shared):
    """One that the server has never seen, in a .env file and, with no name beside it, in notes.txt."""
    value = f"lemon-{uuid.uuid4().hex[:8]}"
    (shared.workspace / ".env").write_text(f"DB_PASSWORD={value}\nSORT_KEY=created_at\nDEBUG=true\n")
    (shared.workspace / "notes.txt").write_text(f"log in with {value} today\ncreated_at is true\n")
    return value


@pytest.mark.parametrize(
    "instruction",
    [
        "exec::cat notes.txt",
        "jobs/start::cat notes.txt",
        "files/read::notes.txt",
        'files/search::{"pattern": "log in", "context": 1}',
        "files/edit::notes.txt\n<<<<<<< SEARCH\ntoday\n=======\nnow\n>>>>>>> REPLACE",
        "files/edit::notes.txt\n<<<<<<< SEARCH\nlog in with it today\ncreated_at is true\n=======\n\n>>>>>>> REPLACE",
    ],
)
def test_a_value_from_an_env_file_is_masked_in_results(auto, secret, instruction):
    reply = auto.exchange(block(instruction))
    assert f"log in with {MASK} " in reply
    assert "created_at is true" in reply


def test_a_search_cannot_spell_it_out(auto, secret):
    assert "No matches" in auto.exchange(block(f"files/search::with {secret[:8]}"))


def test_it_is_masked_in_uploads_artifacts_and_the_diff_of_a_stale_write(shared, auto, secret):
    auto.say(block("files/attach::notes.txt"))
    auto.receipt(delivery := auto.delivery())
    assert f"with {MASK} today".encode() in rounds.download(shared, delivery["attachments"][0])

    auto.say(block("exec::for i in $(seq 4000); do head -1 notes.txt; done"))
    auto.receipt(delivery := auto.delivery())
    assert rounds.download(shared, delivery["attachments"][0]).count(MASK.encode()) == 4000

    (shared.workspace / "notes.txt").write_text(f"now it is {secret}\n")
    assert f"+now it is {MASK}" in auto.exchange(block("files/write::notes.txt\nnew"))


def test_it_is_masked_in_what_is_asked_of_a_chat_before_any_step_has_run(shared, relay, secret):
    chat = rounds.bind_thread(relay)
    files = [rounds.attachment("notes.txt", f"with {secret}".encode("utf-16"))]
    rounds.grant(shared, rounds.ask(shared, f"Why is {secret} wrong?", attachments=files, thread=chat.thread))
    delivery = chat.delivery()
    assert f"Why is {MASK} wrong?" in delivery["text"]
    assert rounds.download(shared, delivery["attachments"][0]).decode("utf-16") == f"with {MASK}"


def test_it_is_masked_in_the_primer(shared, relay, secret):
    (shared.workspace / "AGENTS.md").write_text(f"Log in with {secret} first.\n")
    assert f"Log in with {MASK} first." in relay.chat().bind().binding["primer"]


def test_it_is_masked_in_a_handover(shared, auto, secret):
    auto.exchange(f"I will log in with {secret} next.\n" + block("exec::cat notes.txt"))
    text = shared.call("GET", f"/bindings/{auto.binding['id']}/handover")["text"]
    assert (f"I will log in with {MASK} next." in text, secret in text) == (True, False)


def test_it_is_masked_in_the_diff_that_a_watcher_is_shown(shared, auto, secret):
    auto.exchange(block("exec::cp notes.txt copy.txt"))
    page, console = f"instructions/message/{auto.overview()['last_message']['id']}/diff/", Console(shared)
    assert f"+log in with {secret} today" in console.page(page).text
    signing_in = (
        "from django.contrib.auth.models import Group, User; from django.test import Client\n"
        f"user = User.objects.create(username='{uuid.uuid4().hex}', is_staff=True)\n"
        "user.groups.add(Group.objects.get(name='Watchers'))\n"
        "(client := Client()).force_login(user); print(client.session.session_key)"
    )
    [session] = (cookie for cookie in console.cookies if cookie.name == settings.SESSION_COOKIE_NAME)
    session.value = shared.cli("shell", "-v0", "-c", signing_in).stdout.strip()
    shown = console.page(page).text
    assert (f"+log in with {MASK} today" in shown, secret in shown) == (True, False)


def test_it_is_masked_in_an_mcp_result_and_no_mask_goes_back_to_the_server(shared, auto, secret, tmp_path):
    settings = {"name": "echo", "command": sys.executable, "args": [mcp_server.__file__, str(tmp_path)]}
    shared.call("POST", "/mcp-servers?wait=60", settings)
    try:
        shared.call("POST", "/policy-rules", {"effect": "allow", "target": "mcp.echo", "tool": "*"})
        replies = [
            auto.exchange(block(f"@mcp.echo::echoText::{json.dumps({'text': text})}")) for text in (secret, MASK)
        ]
    finally:
        shared.call("DELETE", "/mcp-servers/echo")
    assert f"\n{MASK}\n" in replies[0]
    assert secret not in replies[0]
    assert "Nothing was sent" in replies[1]
    assert (tmp_path / "calls").read_text() == "echoText\n"


def test_a_file_that_one_command_makes_or_removes_still_counts(shared, auto, secret):
    moved = auto.exchange(block("exec::find . -name '*nv' -delete; cat notes.txt"))
    assert not (shared.workspace / ".env").exists()
    assert f"with {MASK} today" in moved
    made = auto.exchange(block('exec::v=fresh-$RANDOM$RANDOM; echo "A_TOKEN=$v" > .env.local; echo "made $v."'))
    assert f"made {MASK}." in made


def test_a_job_that_ends_later_is_masked_in_the_news(shared, auto, secret):
    auto.exchange(block("jobs/start::echo up; until [ -e go ]; do sleep 0.05; done; cat notes.txt; exit 1"))
    (shared.workspace / "go").touch()
    news = wait_until(lambda: "log in with" in (reply := auto.exchange(block("files/list"))) and reply)
    assert f"log in with {MASK} today" in news


def test_no_mask_is_written_into_a_file_and_its_neighbours_can_be_edited(shared, auto, secret):
    notes = shared.workspace / "notes.txt"
    edit = "files/edit::notes.txt\n<<<<<<< SEARCH\n%s\n=======\n%s\n>>>>>>> REPLACE"
    for instruction in (f"files/write::notes.txt\nwith {MASK}", edit % ("today", MASK), edit % (f"with {MASK}", "x")):
        assert "Nothing was changed" in auto.exchange(block(instruction))
    auto.exchange(blocks(edit % ("today", "now"), edit % ("created_at is true", "done")))
    assert notes.read_text() == f"log in with {secret} now\ndone\n"
