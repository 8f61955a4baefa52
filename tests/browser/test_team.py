"""Roles and the task pool through the real server, the real extension and three stand-in sites."""

import re
import threading
from collections import Counter

import pytest

from tests.browser.standins import SITES
from tests.browser.standins.model import Reply
from tests.support.rounds import ask, grant, reaches
from tests.support.team import add_group, approve, clear, make_role, task_reaches
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]

POOL = [
    "a",
    "b",
    "c",
    "d after a b c",
    "e after d",
    "f after d",
    "g after d",
    "h after e f",
    "i after g",
    "j after h i",
]


@pytest.fixture
def shared(shared):
    yield shared
    clear(shared)


def test_a_role_passes_a_site_at_its_limit_and_one_that_is_signed_out(shared, browser, standins):
    chatgpt, claude, gemini = (standins[name] for name in ("chatgpt", "claude", "gemini"))
    chatgpt.set(refuses_turns_after=0)
    claude.set(wall="login")
    gemini.script("Sound.")
    make_role(shared, "chatgpt", "claude", "gemini", instructions="Be blunt.")
    browser.install(shared.extension)
    grant(shared, round := ask(shared, "Is this sound?", role="reviewer"))

    done = reaches(shared, round, 90, state="answered")
    assert (done["reply"], done["platform"]) == ("Sound.", "gemini")
    assert [tuple(one.values()) for one in done["passed_over"]] == [("chatgpt", "usage_limit"), ("claude", "login")]
    [turn] = gemini.turns
    assert ("Be blunt." in turn.text, "Is this sound?" in turn.text) == (True, True)
    assert (len(chatgpt.refused), chatgpt.turns, claude.turns, shared.pending_consents()) == (1, [], [], [])


@pytest.mark.timeout(400)
def test_ten_tasks_finish_through_a_server_kill_and_a_browser_restart_each_sent_once(server, start_browser, standins):
    at_the_kill, at_the_restart = threading.Event(), threading.Event()
    gates = dict.fromkeys("abc", at_the_kill) | dict.fromkeys("efg", at_the_restart)

    def name_in(turn):
        return re.search(r"Do (\w)\.", turn.text)[1]

    def being_answered():
        threads = {one["thread"]: one["conversation_id"] for one in server.call("GET", "/threads")["items"]}
        rounds = server.call("GET", "/rounds?active=true")["items"]
        return {one["platform"] for one in rounds if one["state"] == "sent" and threads.get(one["thread"])}

    for platform in SITES:
        standins[platform].script(
            lambda turn: Reply(f"Result {name_in(turn)}.", gate=gates.get(name_in(turn)), gate_at=4)
        )
    make_role(server, *SITES)
    browser = start_browser("chromium")
    browser.install(server.extension)
    tasks = add_group(server, *POOL)
    approve(server)

    wait_until(lambda: being_answered() == set(SITES), 90, "each site to be answering")
    server.kill()
    at_the_kill.set()
    server.start()

    task_reaches(server, tasks["d"], 90, state="answered")
    wait_until(lambda: being_answered() == set(SITES), 90, "each site to be answering again")
    browser.quit()
    at_the_restart.set()
    start_browser("chromium").install(server.extension)

    task_reaches(server, tasks["j"], 150, state="answered")
    turns = [turn for platform in SITES for turn in standins[platform].turns]
    assert Counter(map(name_in, turns)) == Counter(list(tasks))
    for turn in turns:
        task = task_reaches(server, tasks[name_in(turn)], state="answered", reply=f"Result {name_in(turn)}.")
        earlier = [name for name, other in tasks.items() if other["id"] in task["after"]]
        assert re.findall(r"Result (\w)\.", turn.text) == earlier
    assert len(server.call("GET", "/consents")["items"]) == 1


def test_an_answered_tasks_tab_is_closed_unless_the_person_has_looked_at_it(shared, browser, standins):
    site = standins["claude"]
    site.script(Reply("Watched.", gate=(gate := threading.Event()), gate_at=4), "Unwatched.")
    make_role(shared, "claude")
    browser.install(shared.extension)
    tasks = add_group(shared, "watched", "unwatched")
    approve(shared)
    site.wait_for_turns(1, timeout=60)
    [watched] = browser.chats(site)
    watched.show()
    gate.set()

    task_reaches(shared, tasks["unwatched"], 60, reply="Unwatched.")
    wait_until(lambda: len(browser.tabs()) == 1, 45, "a tab to close")
    assert [tab.handle for tab in browser.tabs()] == [watched.handle]
