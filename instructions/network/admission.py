"""Which hosts one command may reach: the workspace's, and those that a person allows while it waits.

All of this runs on the network's loop.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from conductor.db.shortcuts import in_thread
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from instructions.network import asking, dialing
from instructions.network.loop import off_loop
from instructions.network.package_defaults import package_hosts, workspace_paths
from instructions.network.package_settings import PackageSettings
from instructions.network.peers import Peer
from instructions.network.refusals import Reason, Refused
from instructions.workspaces.destinations import Address, Destination, is_listed, may_connect
from instructions.workspaces.models import Workspace

logger = logging.getLogger(__name__)

MOST_AT_ONCE = 3
"""Further questions of one command wait their turn."""
MOST_QUESTIONS = 50
MOST_RECORDED = 200


@dataclass
class _Question:
    waiting: int = 0
    """How many connections wait for its answer."""
    closed: asyncio.Event = field(default_factory=asyncio.Event)


class Admission:
    def __init__(self, asker: asking.Asker, settings: PackageSettings, tell: Callable[[str], None]) -> None:
        self.asker = asker
        self.settings = settings
        self.reached: set[Destination] = set()
        self._tell = tell
        self._answers: dict[Destination, Refused | None] = {}
        self._questions: dict[Destination, _Question] = {}
        self._asking: set[asyncio.Task[None]] = set()
        self._asked = 0
        self._turn = asyncio.Semaphore(MOST_AT_ONCE)
        self._recorded: set[tuple[Destination, Reason | None]] = set()
        self._waited: tuple[float, float | None] = (0.0, None)
        """The seconds of earlier waits, and when this one began. It is replaced whole, since other threads read it."""

    @property
    def waited_seconds(self) -> float:
        earlier, since = self._waited
        return earlier if since is None else earlier + time.monotonic() - since

    async def connect(self, client: Peer, destination: Destination, *, tunnel: bool) -> dialing.Line:
        """Raise Refused if it may not or cannot. A name is resolved only once allowed: look-ups carry data out."""
        try:
            entries = await in_thread(asking.allowed_hosts, self.asker.workspace_id)
            may_use = partial(self._may_use, destination, entries)
            if destination.addresses and not any(map(may_use, destination.addresses)):
                raise Refused(destination, Reason.PRIVATE)
            if not is_listed(destination, entries):
                if destination.entry not in self._answers:
                    await client.while_here(self._wait_for_answer(destination.entry))
                if refusal := self._answers.get(destination.entry, Refused(destination, Reason.UNANSWERED)):
                    raise refusal.with_traceback(None)
            line = await dialing.dial(destination, may_use, tunnel=tunnel)
        except Refused as refusal:
            await self._record(destination.entry, refusal)
            raise
        try:
            self.reached.add(destination.entry)
            await self._record(destination.entry, None)
        except BaseException:
            line.peer.close()
            raise
        return line

    async def finish(self) -> None:
        """Call it when the connections have ended. It returns when their questions have been withdrawn."""
        await asyncio.gather(*self._asking)

    def _may_use(self, destination: Destination, entries: tuple[Destination, ...], address: Address) -> bool:
        # A company's package index usually has a private address, and the person's own settings name it.
        return may_connect(address, destination.ports[0], entries) or is_listed(destination, self.settings.hosts)

    async def _wait_for_answer(self, entry: Destination) -> None:
        while entry not in self._answers:
            if entry not in self._questions:
                if self._asked >= MOST_QUESTIONS:
                    raise Refused(entry, Reason.TOO_MANY)
                self._asked += 1
                self._questions[entry] = _Question()
                self._asking.add(task := asyncio.create_task(self._settle(entry, self._questions[entry])))
                task.add_done_callback(self._asking.discard)
                self._time_the_wait()
            question = self._questions[entry]
            question.waiting += 1
            try:
                await question.closed.wait()
            finally:
                question.waiting -= 1
                wakeups.wake(asking.topic_of(self.asker.workspace_id))

    async def _settle(self, entry: Destination, question: _Question) -> None:
        """This is never cancelled, so that a question which has been put is always closed."""
        try:
            async with self._turn:
                await self._ask(entry, question)
        except Exception:
            self._answers[entry] = Refused(entry, Reason.UNANSWERED, "The question could not be stored.")
            logger.exception("A question about a host failed")
        finally:
            del self._questions[entry]
            self._time_the_wait()
            question.closed.set()

    async def _ask(self, entry: Destination, question: _Question) -> None:
        offered = await off_loop(package_hosts, self.settings, await in_thread(workspace_paths))
        with wakeups.subscription(asking.topic_of(self.asker.workspace_id)) as woken:
            if is_listed(entry, await in_thread(asking.allowed_hosts, self.asker.workspace_id)):
                self._answers[entry] = None
                return
            if not question.waiting:
                return
            row = await in_thread(asking.ask, self.asker, entry, offered)
            try:
                settled = False
                while question.waiting and not (settled := await in_thread(asking.is_settled, row, entry)):
                    await wakeups.pause(woken)
            finally:
                refusal = await in_thread(asking.close, row, entry)
        # A client that gave up may try again, and the person is then asked again.
        if settled or refusal is None or refusal.reason == Reason.DENIED:
            self._answers[entry] = refusal
        if refusal:
            await self._record(entry, refusal)

    def _time_the_wait(self) -> None:
        self._waited = (self.waited_seconds, time.monotonic() if self._questions else None)

    async def _record(self, entry: Destination, refusal: Refused | None) -> None:
        """Journal each outcome once for a host, and tell the model of a refusal, which few programs would show."""
        reason = refusal.reason if refusal else None
        # What was reached is always recorded. Its number is bounded by what the person has allowed.
        if (entry, reason) in self._recorded or (refusal and len(self._recorded) >= MOST_RECORDED):
            return
        self._recorded.add((entry, reason))
        if refusal:
            self._tell(str(refusal))
        await in_thread(
            journal.record,
            "network.refused" if refusal else "network.reached",
            Workspace(pk=self.asker.workspace_id),
            conversation=self.asker.conversation_id,
            destination=entry.host,
            port=entry.port,
            reason=reason,
        )
