"""Idempotency keys for callers that give none, so that making the same call again joins the first."""

import hashlib
import json
import threading
import time
import uuid

from bridge.hosts.driver.link import Link, is_council
from bridge.hosts.ports import Json, Persistence

# An answer may be handed over just as its caller gives up, so for a while the same call is still a retry.
RETRY_WINDOW_SECONDS = 300
# Longer than a consent and a round together. After that the caller has moved on, and the answer may be out of date.
UNCLAIMED_SECONDS = 3 * 3600


def fingerprint(request: Json) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


class RoundKeys:
    def __init__(self, persistence: Persistence) -> None:
        self._saved = persistence
        self._lock = threading.Lock()

    def derive(self, request: Json, link: Link) -> tuple[str, bool]:
        """Return the key, and whether it has a round already. A new key is saved before it is ever sent."""
        name = f"ask {fingerprint(request)}"
        with self._lock:
            saved = self._saved.load(name)
            if not saved or ("round" in saved and self._spent(saved, link)):
                self._saved.save(name, saved := {"key": uuid.uuid4().hex})
            return saved["key"], "round" in saved

    def started(self, request: Json, key: str, round_: Json) -> None:
        self._saved.save(f"ask {fingerprint(request)}", {"key": key, "round": round_["id"], "at": time.time()})

    def handed_over(self, round_: Json) -> bool:
        """Note that the caller has been given this answer. Return whether it had been before."""
        before = self._saved.load(name := f"answer {round_['id']}")
        self._saved.save(name, before or {"at": time.time()})
        return bool(before)

    def _spent(self, saved: Json, link: Link) -> bool:
        """Whether the saved key is used up, so that the same call is now a new question and not a retry."""
        round_id = saved["round"]
        round_ = link.find_asked(round_id)
        if round_ is None or round_["erased"]:
            return True
        if not (handed := self._saved.load(f"answer {round_id}")):
            forgotten = round_["state"] == "answered" and time.time() - saved["at"] > UNCLAIMED_SECONDS
            return forgotten or round_["state"] in ("failed", "killed")
        if time.time() - handed["at"] > RETRY_WINDOW_SECONDS:
            return True
        if is_council(round_):
            return False
        latest = link.get("/rounds", thread=round_["thread"], limit=1)["items"]
        return [one["id"] for one in latest] != [round_id]
