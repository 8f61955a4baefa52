"""Starting a round or a council, and waiting for its answer."""

import uuid

from bridge.hosts.driver.idempotency import RoundKeys
from bridge.hosts.driver.link import Link, Unfinished, is_council, route_of
from bridge.hosts.driver.progress import (
    FINAL,
    Progress,
    describe_member,
    describe_substitution,
    describe_wait,
    needs_person,
)
from bridge.hosts.driver.questions import require_browser
from bridge.hosts.ports import Json
from conductor.client import Unreachable


def start(request: Json, link: Link, key: str | None, keys: RoundKeys | None) -> Json:
    """Post a round with the caller's key, a derived one or a random one, so that it is safe to post again."""
    if key is not None:
        keys, may_exist = None, True
    else:
        key, may_exist = keys.derive(request, link) if keys else (uuid.uuid4().hex, False)
    # A round that exists may be answered already, and then needs no browser.
    if not may_exist:
        require_browser(link)
    round_: Json = link.post(route_of(request), request | {"idempotency_key": key})
    if keys:
        keys.started(request, key, round_)
    return round_


def follow(round_: Json, link: Link, *, until_person: bool = False) -> Json:
    """Return the round when it is final or the time is up; with `until_person`, also when it needs one."""
    progress = Progress(link)
    while round_["state"] not in FINAL and link.seconds_left and not (until_person and needs_person(round_)):
        link.check()
        try:
            progress.show(round_)
            round_ = link.poll(f"{route_of(round_)}/{round_['id']}")
        except Unreachable as error:
            kept = f"Round {round_['id']} is kept: wait for it again once the server is back."
            raise Unfinished(error.code, f"{error} {kept}", round_) from error
    for note in filter(None, [describe_member(round_), describe_substitution(round_)]):
        link.ui.notify(note)
    return round_


def answer_of(round_: Json) -> str:
    match round_["state"]:
        case "answered" if round_["erased"]:
            raise Unfinished("erased", "This round's answer was collected earlier, and has since been erased.", round_)
        case "answered":
            return str(round_["reply"])
        case "failed" if is_council(round_) and round_["error_code"] == "nobody_answered":
            errors = [f"{answer['platform']}: {answer['error']}" for answer in round_["answers"]]
            raise Unfinished("failed", "\n".join([round_["error"], *errors]), round_)
        case "failed":
            raise Unfinished("failed", round_["error"] or "The round failed.", round_)
        case "killed":
            raise Unfinished("killed", round_["error"] or "The round was killed.", round_)
    again = f"The round goes on, and `ask --round {round_['id']}` waits for it again."
    raise Unfinished("timeout", f"No answer in time. {describe_wait(round_)} {again}", round_)
