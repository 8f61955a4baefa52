"""A seeded harness: chats, an agent, a task pool and councils keep a real server busy while it is killed repeatedly.

The browser here behaves as the protocol asks and no better: it resends until it is acknowledged, and types a first
offer without looking.
"""

import contextlib
import random
import re
import threading
import time
from collections import Counter

import requests
from websockets.exceptions import WebSocketException

from tests.support.relay import Relay
from tests.support.server import blocks
from tests.support.waiting import wait_until

OUTAGE = (OSError, WebSocketException, requests.RequestException)
PATIENCE_SECONDS = 120


def persistently(action, recover=lambda: None):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return action()
        except OUTAGE:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
            with contextlib.suppress(*OUTAGE):
                recover()


class Tab:
    """One conversation: its browser, which is unreliable, and the turns that the site has taken."""

    def __init__(self, server, seed, platform="chatgpt", **binding):
        self.random = random.Random(seed)
        self.chat = Relay(server).chat(platform=platform).bind(**binding)
        self.transcript = []
        self.reconnect()

    def reconnect(self):
        self.chat.relay.reconnect()
        self.chat.relay.ask("browser.page", **self.chat.address)

    def do(self, action):
        if self.random.random() < 0.1:
            self.chat.relay.close()
        return persistently(action, self.reconnect)

    def say(self, text, id):
        if self.random.random() < 0.2:  # the socket drops before the acknowledgement
            frame = self.chat.address | {"assistant_message_id": id, "raw_text": text, "observed_at": 1}
            self.do(lambda: self.chat.relay.send("browser.final_message", **frame))
            self.chat.relay.close()
        assert self.do(lambda: self.chat.say(text, id))["type"] == "ack"
        if self.random.random() < 0.2:
            assert self.do(lambda: self.chat.say(text, id))["duplicate"], "an acknowledged message was lost"

    def take_turn(self):
        while True:
            delivery = self.do(self.chat.delivery)
            fresh = delivery["attempt"] == 1 or delivery["text"] not in self.transcript
            if fresh:
                self.transcript.append(delivery["text"])
            assert self.do(lambda sent=delivery: self.chat.receipt(sent))["type"] == "receipt_ack"
            if fresh:
                return delivery["text"]


def run_commands(tab, name, lingerer, finished):
    """Return how each step ended, by the word that it appends to ran.log."""
    outcomes, number = {}, 0
    while not finished.is_set():
        words = [f"{name}-{(number := number + 1)}-{step}" for step in "ab"]
        pause = tab.random.choice([0, 0, 0.05, 0.3])
        tab.say(blocks(*(f"exec::echo {word} >> ran.log; {lingerer} & sleep {pause}" for word in words)), words[0])
        states = dict(re.findall(r"\(echo (\S+) .*\): (\w+)", tab.take_turn()))
        assert list(states) == words, "a reply was repeated, lost or out of order"
        outcomes |= states
    return outcomes


def run_rounds(server, tab, thread, finished):
    """Ask and answer by turns, and return the tasks."""
    tasks = []
    while not finished.is_set():
        tasks.append(task := f"{thread}-task-{len(tasks)}.")
        body = {"task": task, "thread": thread, "idempotency_key": task}
        asked = persistently(lambda body=body: server.call("POST", "/rounds", body, scope="api"))
        assert task in tab.take_turn(), "a task was repeated, lost or out of order"
        tab.say(f"The answer to {task}", task)
        path = f"/rounds/{asked['id']}?wait=30&through_consent=true"
        while (state := persistently(lambda path=path: server.call("GET", path)))["state"] == "sent":
            pass
        assert (state["state"], state["reply"]) == ("answered", f"The answer to {task}")
    return tasks


def run_tasks(server, tabs, finished):
    """Give groups of three tasks to the role `pool`, whose members are `tabs`. Return the tasks that were answered."""

    def call(method, path, body=None):
        return persistently(lambda: server.call(method, path, body))

    answered = []
    while not finished.is_set():
        a, b, last = names = [f"pooled-{len(answered) + number}-task" for number in range(3)]
        given = [{"name": name, "task": f"Do {name}.", "role": "pool"} for name in names]
        given[2]["after"] = [a, b]
        group = call("POST", "/task-groups", {"tasks": given, "idempotency_key": a})
        while consent := call("GET", f"/task-groups/{group['id']}")["tasks"][0]["consent_id"]:
            persistently(lambda consent=consent: server.api("POST", f"/consents/{consent}/grant"))
        # The first two go to a member each, and the last to the first member, which is free again by then.
        turns = [tab.take_turn() for tab in tabs]
        for tab, name in zip(tabs, (a, b), strict=True):
            tab.say(f"The answer to {name}", name)
        turns.append(tabs[0].take_turn())
        tabs[0].say(f"The answer to {last}", last)
        assert [re.search(r"Do (\S+)\.", turn)[1] for turn in turns] == names, "a task was repeated or lost"
        assert re.findall(r"The answer to (\S+)", turns[2]) == [a, b]
        for task in group["tasks"]:
            while (now := call("GET", f"/tasks/{task['id']}?wait=30&through_consent=true"))["state"] == "running":
                pass
            assert (now["state"], now["reply"]) == ("answered", f"The answer to {task['name']}")
        answered += names
    return answered


def run_councils(server, tabs, finished):
    """Ask councils with review, whose members are `tabs`, by their threads' names. Return how many ended."""

    def call(method, path, body=None):
        return persistently(lambda: server.call(method, path, body))

    count = 0
    while not finished.is_set():
        name = f"council-{(count := count + 1)}"
        body = {"task": f"Weigh {name}.", "threads": list(tabs), "review": True, "late_seconds": 600}
        path = f"/councils/{call('POST', '/councils', body | {'idempotency_key': name})['id']}"
        while consent := call("GET", path)["consent_id"]:
            persistently(lambda consent=consent: server.api("POST", f"/consents/{consent}/grant"))
        for thread, tab in tabs.items():
            assert f"Weigh {name}." in tab.take_turn(), "a task was repeated, lost or out of order"
            tab.say(f"View {name}-{thread}", f"{name}-answer")
        for thread, tab in tabs.items():
            assert re.findall(r"View (\S+)", tab.take_turn()) == [
                f"{name}-{other}" for other in tabs if other != thread
            ]
            tab.say(f"Review of {name}.\nRANKING: A", f"{name}-review")
        first = next(iter(tabs.values()))  # two answers tie, so the first member sums up
        assert first.take_turn().count(f"Review of {name}.") == len(tabs)
        first.say(f"Summary of {name}", f"{name}-summary")
        while (now := call("GET", f"{path}?wait=30"))["state"] == "summarising":
            pass
        assert (now["state"], now["summary"], now["notes"]) == ("answered", f"Summary of {name}", [])
    return count


def kill_repeatedly(server, seed, kills, futures):
    chance = random.Random(seed)

    def ended():
        return any(future.done() for future in futures)

    for kill in range(kills):
        if kill % 4 == 0:  # On a slow machine, the pause alone would let no step finish.
            before = second_steps(server)
            wait_until(lambda old=before: ended() or second_steps(server) > old, PATIENCE_SECONDS, "a step to succeed")
        if ended():
            return
        threading.Event().wait(chance.uniform(0.05, 1.2))
        server.kill()
        if chance.random() < 0.15:  # and once more while it starts and recovers
            server.launch()
            threading.Event().wait(chance.uniform(0.5, 2))
            server.kill()
        server.start()


def times_run(server):
    log = server.workspace / "ran.log"
    return Counter(log.read_text().split() if log.exists() else ())


def second_steps(server):
    """Count the messages that reached their second step, which shows that their first succeeded."""
    return sum(word.endswith("-b") for word in times_run(server))
