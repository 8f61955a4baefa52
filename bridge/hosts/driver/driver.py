"""The driver: what every adapter calls."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bridge.hosts.driver import cycles, rounds
from bridge.hosts.driver.idempotency import RoundKeys
from bridge.hosts.driver.link import Link, Unfinished, is_council, route_of, segment
from bridge.hosts.driver.questions import Question, request_for
from bridge.hosts.ports import Execution, Host, Json
from conductor.client import Client, ClientError

AGENT_TIMEOUT_SECONDS = 3600


class Driver:
    """A KeyboardInterrupt kills the call's round or cycle. If the host closes instead, that goes on in the server."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.keys = RoundKeys(host.persistence)
        self.ended = False
        host.lifecycle.on_end(self._end)

    def link(self, timeout_seconds: float | None = None, cancelled: Callable[[], bool] = lambda: False) -> Link:
        """Make the link for one call. Once `cancelled` is true, the call ends as it does on Ctrl-C."""

        def check() -> None:
            if self.ended:
                raise Unfinished("ended", "The host is closing. What it started goes on, and can be taken up again.")
            if cancelled():
                raise KeyboardInterrupt

        return Link(self.host.ui, check, timeout_seconds)

    def ask(self, question: Question, link: Link, *, derive_key: bool = False, until_person: bool = False) -> Json:
        """Return the round once it is final, or as it stands when the link's time is up."""
        request = request_for(question, self.host.identity, link)
        round_ = rounds.start(request, link, question.idempotency_key, self.keys if derive_key else None)
        with self._killing_on_interrupt(f"{route_of(round_)}/{round_['id']}/kill"):
            self._name_new_thread(round_, request)
            return rounds.follow(round_, link, until_person=until_person)

    def wait(self, round_id: str, link: Link) -> Json:
        round_ = _asked(round_id, link)
        with self._killing_on_interrupt(f"{route_of(round_)}/{round_['id']}/kill"):
            return rounds.follow(round_, link)

    def cancel(self, round_id: str) -> Json:
        round_ = _asked(round_id, link := self.link())
        return dict(link.post(f"{route_of(round_)}/{round_['id']}/kill"))

    def cycle(self, question: Question, max_rounds: int, agent_timeout_seconds: float) -> Json:
        link, agent = self.link(), self._agent()
        request = request_for(question, self.host.identity, link) | {"max_rounds": max_rounds}
        cycle = cycles.start(request, link, self.host.persistence)
        with self._killing_on_interrupt(f"/cycles/{cycle['id']}/stop"):
            self._name_new_thread(cycle, request)
            return cycles.CycleRun(cycle, self.host, agent, link, agent_timeout_seconds).drive()

    def unfinished_cycle(self, thread: str | None) -> Json | None:
        return next(iter(cycles.active(self.link(), thread)), None) if thread else None

    def resume(self, cycle: Json, agent_timeout_seconds: float = AGENT_TIMEOUT_SECONDS) -> Json:
        with self._killing_on_interrupt(f"/cycles/{cycle['id']}/stop"):
            return cycles.CycleRun(cycle, self.host, self._agent(), self.link(), agent_timeout_seconds).drive()

    def _agent(self) -> Execution:
        if self.host.execution is None:
            raise ClientError("bad_input", "This host has no agent, so it cannot run a cycle.")
        return self.host.execution

    def _name_new_thread(self, started: Json, request: Json) -> None:
        if is_council(started):
            self.host.ui.notify(f"Council: {started['id']}")
        elif "thread" not in request and "role" not in request:
            self.host.ui.notify(f"Thread: {started['thread']}")

    @contextmanager
    def _killing_on_interrupt(self, kill_path: str) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            try:
                Client.discover("api").post(kill_path)
            except ClientError as error:
                self.host.ui.notify(f"It could not be killed, and may go on: `conductor kill` stops it. {error}")
            raise
        finally:
            self.host.ui.status(None)

    def _end(self) -> None:
        self.ended = True


def _asked(id: str, link: Link) -> Json:
    """If there is none, the error is the server's own for a round."""
    return link.find_asked(id) or dict(link.get(f"/rounds/{segment(id)}"))
