"""Telling the person how a round is going, and putting its consents to them."""

import os
import textwrap

from bridge.hosts.driver.link import Link
from bridge.hosts.driver.questions import NO_BROWSER
from bridge.hosts.ports import Json
from conductor.client import Client, ClientError

FINAL = ("answered", "failed", "killed")
WAITS = {
    "consent": "Waiting for approval: in the extension's popup, at {approve_url}, or with `conductor approvals`.",
    "person": "Waiting for you. {error}",
    "browser": NO_BROWSER,
    "queue": "Waiting for an earlier round, or the chat's own steps, to finish.",
    "member": "Waiting for a member of the role to be free.",
    "delivery": "Sending.",
    "answer": "Waiting for the answer.",
    "steps": "The chat is looking at the workspace.",
}
COUNCIL_WAITS = {
    "answering": "Waiting for the council: {answered} of {members} have answered.",
    "reviewing": "Waiting for the council's reviews.",
    "summarising": "Waiting for the council's summary.",
}


def needs_person(round_: Json) -> bool:
    return round_["waiting_for"] in ("consent", "browser", "person")


def describe_wait(round_: Json) -> str:
    if round_["waiting_for"] == "members":
        answered = sum(answer["state"] == "answered" for answer in round_["answers"])
        return COUNCIL_WAITS[round_["state"]].format(answered=answered, members=len(round_["answers"]))
    return WAITS.get(round_["waiting_for"], "Waiting.").format_map(round_)


def describe_substitution(round_: Json) -> str | None:
    if not round_.get("substituted"):
        return None
    return f"Asked for {round_['requested_model']}, but {round_['model']} answered."


def describe_member(round_: Json) -> str | None:
    """Who answered for a role, and which sites turned the round away before that."""
    if not (round_.get("role") and round_["state"] == "answered"):
        return None
    model = f" ({round_['model']})" if round_["model"] else ""
    passed = ", ".join(f"{one['platform']} ({one['reason'].replace('_', ' ')})" for one in round_["passed_over"])
    who = f"{round_['platform']}{model} answered as {round_['role']}, in thread {round_['thread']}."
    return f"{who} Passed over: {passed}." if passed else who


class Progress:
    """Reports each change in a round once, however often `show` is called."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._last: tuple[object, ...] = ()
        self._offered: set[int] = set()

    def show(self, round_: Json) -> None:
        if round_["state"] in FINAL:
            return
        text = describe_wait(round_)
        if (now := (round_["id"], round_["consent_id"], text)) != self._last:
            self._last = now
            (self._link.ui.notify if needs_person(round_) else self._link.ui.status)(text)
        if round_["waiting_for"] == "consent" and round_["consent_id"] not in self._offered:
            self._offered.add(round_["consent_id"])
            self._offer(round_["consent_id"])

    def _offer(self, consent_id: int) -> None:
        """Put the consent to the person, and send their choice with the operator's token. The host's cannot approve."""
        # Whoever set CONDUCTOR_TOKEN chose what this host may do, so the operator's token must not be used for it.
        if os.environ.get("CONDUCTOR_TOKEN", "").strip() or not (consent := self._pending(consent_id)):
            return
        # Only this one is shown here, so it cannot be approved together with others.
        choices = [choice for choice in consent["choices"] if choice["id"] != "all"]
        detail = textwrap.indent(consent["detail"], "  | ", lambda line: True)
        chosen = self._link.ui.select(
            f"{consent['title']} ({consent['origin']})\n{consent['reason']}\n{detail}",
            [*(": ".join(filter(None, [choice["label"], choice["detail"]])) for choice in choices), "Deny"],
            lambda: self._still_wanted(consent_id),
        )
        if chosen is None:
            return
        try:
            operator = Client.discover("operator")
            if chosen < len(choices):
                operator.post(f"/consents/{consent_id}/grant", {"choice": choices[chosen]["id"]})
            else:
                operator.post(f"/consents/{consent_id}/deny")
        except ClientError as error:
            self._link.ui.notify(f"Your answer was not recorded. {error}")
            self._offered.discard(consent_id)

    def _still_wanted(self, consent_id: int) -> bool:
        self._link.check()
        return bool(self._link.seconds_left and self._pending(consent_id))

    def _pending(self, consent_id: int) -> Json | None:
        pending = self._link.get("/consents", state="pending", limit=1000)["items"]
        return next((consent for consent in pending if consent["id"] == consent_id), None)
