"""Councils over REST, with a minimal browser playing their members."""

import re

from tests.support.asked import Turn, approve
from tests.support.waiting import wait_until

SITES = ["chatgpt", "claude", "gemini"]
ANSWERS = {"chatgpt": "Tabs.", "claude": "Spaces.", "gemini": "Either."}


def convene(server, task="Tabs or spaces?", **fields):
    members = {} if "threads" in fields else {"platforms": SITES}
    return server.call("POST", "/councils", {"task": task} | members | fields, scope="api")


def read_council(server, council):
    return server.call("GET", f"/councils/{council['id']}", scope="api")


def council_reaches(server, council, timeout=30, **fields):
    def reached():
        return fields.items() <= (now := read_council(server, council)).items() and now

    return wait_until(reached, timeout, str(fields))


def turns(relay, count=3):
    """The next turns, by site."""
    return {turn.frame["platform"]: turn for turn in [Turn(relay) for _ in range(count)]}


def answered(server, relay, answers=ANSWERS, **fields):
    """A council whose members have all answered."""
    council = convene(server, **fields)
    approve(server)
    answer_all(relay, answers)
    return council


def answer_all(relay, answers=ANSWERS):
    for site, turn in turns(relay, len(answers)).items():
        turn.answer(answers[site])


def shown_in(text):
    """The answers in a request for a review, by their letters."""
    return dict(re.findall(r"Answer ([A-Z]):\s+`{3,}\s+(.*)", text))


def review_of(text, preferred=("Spaces.", "Either.", "Tabs.")):
    shown = shown_in(text)
    return "Considered.\n\nRANKING: " + ", ".join(sorted(shown, key=lambda letter: preferred.index(shown[letter])))


def review_and_sum_up(relay, count=3):
    for turn in turns(relay, count).values():
        turn.answer(review_of(turn.text))
    return Turn(relay).answer("Spaces, though answer 1 holds tabs.")
