"""The host's half of a cycle: claim a task, run the agent on it, and hand the result back."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from bridge.hosts.driver.idempotency import fingerprint
from bridge.hosts.driver.link import POLL_SECONDS, Link, Unfinished
from bridge.hosts.driver.progress import Progress
from bridge.hosts.driver.questions import require_browser
from bridge.hosts.ports import Execution, Host, Json, Outcome, Persistence
from conductor.client import ClientError
from conductor.system import locks

ACTIVE = ("asking", "ready", "dispatched")
RESULT_CHARACTERS = 200_000
UNKNOWN = (
    "The outcome is unknown: the agent's host stopped after this task was handed out. It was not run again, and may "
    "be done in full, in part or not at all. Have the agent check before repeating it."
)


def start(request: Json, link: Link, saved: Persistence) -> Json:
    """Start a cycle, or take up the unfinished one that the same request started."""
    name = f"cycle {fingerprint({field: request.get(field) for field in ('task', 'thread', 'folder')})}"
    earlier = saved.load(name)
    if "thread" in earlier:
        for cycle in active(link, earlier["thread"]):
            if cycle["id"] == earlier["id"]:
                link.ui.notify("Going on with the cycle that this task started earlier.")
                return cycle
        earlier = {}
    require_browser(link)
    saved.save(name, {"key": (key := earlier.get("key") or uuid.uuid4().hex)})
    started: Json = link.post("/cycles", request | {"idempotency_key": key})
    saved.save(name, {"id": started["id"], "thread": started["thread"]})
    return started


def active(link: Link, thread: str) -> list[Json]:
    return list(link.get("/cycles", thread=thread, active=True)["items"])


def last_word_of(cycle: Json) -> str:
    match cycle["state"]:
        case "done":
            # Its last line is the keyword that ended the cycle.
            return str(cycle["reply"] or "").rstrip().rpartition("\n")[0].rstrip()
        case "limit":
            message = f"The cycle reached its limit of {cycle['max_rounds']} rounds before the chat was done."
            raise Unfinished("limit", message, cycle)
        case "stopped":
            raise Unfinished("killed", "The cycle was stopped.", cycle)
    raise Unfinished("failed", cycle["error"] or "The cycle failed.", cycle)


class CycleRun:
    def __init__(self, cycle: Json, host: Host, agent: Execution, link: Link, agent_timeout_seconds: float) -> None:
        self._id = cycle["id"]
        self._path = f"/cycles/{self._id}"
        self._host, self._agent, self._link = host, agent, link
        self._agent_timeout_seconds = agent_timeout_seconds

    def drive(self) -> Json:
        progress = Progress(self._link)
        with self._exclusive():
            cycle: Json = self._link.get(self._path)
            while cycle["state"] in ACTIVE:
                self._link.check()
                if cycle["state"] == "asking":
                    progress.show(cycle["round"])
                    cycle = self._link.poll(self._path)
                    continue
                if cycle["state"] == "dispatched":
                    self._hand_back(cycle["number"])
                elif self._host.lifecycle.turn_settled(POLL_SECONDS):
                    self._run(cycle)
                cycle = self._link.get(self._path)
            self._host.persistence.save(f"result {self._id}", {})
            return cycle

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Lock the cycle to this process. A second one would report the task that is running here as lost."""
        path = self._host.persistence.root / f"{self._id}.lock"
        with path.open("w") as lock:
            if not locks.try_lock(lock):
                raise ClientError("busy", "This cycle is running already. `kill` stops it.")
            yield

    def _run(self, cycle: Json) -> None:
        number = cycle["number"]
        if not self._post_unless_overtaken("dispatch", {"number": number}):
            return
        self._link.ui.status(f"Round {number} of at most {cycle['max_rounds']}: the agent is working.")
        try:
            self._agent.dispatch(cycle["task"], follow_up=number > 1)
            outcome = self._wait_for_agent()
        finally:
            self._agent.stop()
        if outcome.aborted:
            self._link.post(f"{self._path}/stop")
        else:
            result = {"number": number, "result": _shortened(outcome.text), "ok": outcome.ok}
            self._host.persistence.save(f"result {self._id}", result)

    def _wait_for_agent(self) -> Outcome:
        give_up_at = time.monotonic() + self._agent_timeout_seconds
        while not self._agent.wait(min(POLL_SECONDS, max(give_up_at - time.monotonic(), 0))):
            self._link.check()
            if self._stopped():
                return Outcome("", ok=False, aborted=True)
            if time.monotonic() >= give_up_at:
                self._agent.stop()
                notice = f"The agent was stopped at its time limit of {self._agent_timeout_seconds:g} seconds."
                return Outcome(f"{self._agent.result().text}\n\n{notice}".strip(), ok=False)
        return self._agent.result()

    def _stopped(self) -> bool:
        """Whether the cycle has ended. A new link fails at once if the server is away, so the agent can work on."""
        try:
            return Link(self._link.ui, self._link.check).get(self._path)["state"] not in ACTIVE
        except ClientError:
            return False

    def _hand_back(self, number: int) -> None:
        """Post the result that `_run` saved. With none, an earlier process died while its agent had the task."""
        result = self._host.persistence.load(f"result {self._id}")
        if result.get("number") != number:
            self._link.ui.notify(f"Task {number} was handed out before, and is not run again. The chat is told so.")
            result = {"number": number, "result": UNKNOWN, "ok": False}
        self._post_unless_overtaken("result", result)

    def _post_unless_overtaken(self, step: str, body: Json) -> bool:
        """Return False if the cycle has moved on since it was read."""
        try:
            self._link.post(f"{self._path}/{step}", body)
        except ClientError as error:
            if error.status != 409:
                raise
            return False
        return True


def _shortened(text: str) -> str:
    text = text.replace("\0", "\\x00").encode(errors="replace").decode()
    if (excess := len(text) - RESULT_CHARACTERS) > 0:
        half = RESULT_CHARACTERS // 2
        return f"{text[:half]}\n[{excess:,} characters left out]\n{text[-half:]}"
    return text
