"""The ports of a host in another process, such as Pi, over JSON lines on standard input and output."""

import itertools
import json
import queue
import re
import sys
import threading
import traceback
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from bridge.hosts.adapters.local import Files, identify
from bridge.hosts.adapters.terminal import harmless
from bridge.hosts.driver import actions
from bridge.hosts.driver.driver import Driver
from bridge.hosts.driver.pages import describe_page, page_of
from bridge.hosts.driver.progress import describe_member
from bridge.hosts.driver.questions import Question, files_for
from bridge.hosts.driver.rounds import answer_of
from bridge.hosts.ports import UI, Commands, Execution, Host, Json, Lifecycle, Outcome, Report, Usage, Wanted
from conductor.client import ClientError

WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")
STOP_SECONDS = 5

_writing = threading.Lock()


def send(type: str, **fields: Any) -> None:
    with _writing:
        print(json.dumps({"type": type, **fields}), flush=True)


class Dialogs(UI):
    def __init__(self) -> None:
        self.open: dict[int, queue.SimpleQueue[Any]] = {}
        self._ids = itertools.count(1)

    def notify(self, message: str) -> None:
        send("notify", text=harmless(message))

    def status(self, text: str | None) -> None:
        send("status", text=text and harmless(text))

    def confirm(self, question: str, wanted: Wanted) -> bool | None:
        return answer if isinstance(answer := self._show("confirm", question, wanted), bool) else None

    def select(self, question: str, options: Sequence[str], wanted: Wanted) -> int | None:
        answer = self._show("select", question, wanted, options=list(options))
        return options.index(answer) if answer in options else None

    def input(self, question: str, wanted: Wanted) -> str | None:
        return answer if isinstance(answer := self._show("input", question, wanted), str) else None

    def _show(self, kind: str, question: str, wanted: Wanted, **fields: Any) -> Any:
        answers = self.open[number := next(self._ids)] = queue.SimpleQueue()
        send("dialog", id=number, kind=kind, question=question, **fields)
        try:
            while True:
                try:
                    return answers.get(timeout=0.5)
                except queue.Empty:
                    if not wanted():
                        return None
        finally:
            del self.open[number]
            send("close", id=number)


class Agent(Lifecycle, Execution):
    def __init__(self) -> None:
        self.idle, self._finished = threading.Event(), threading.Event()
        self.idle.set()
        self._finished.set()
        self._outcome = Outcome("", ok=False)

    def on_start(self, callback: Callable[[], None]) -> None:
        self.start = callback

    def on_end(self, callback: Callable[[], None]) -> None:
        self.end = callback

    def turn_settled(self, timeout_seconds: float) -> bool:
        return self.idle.wait(timeout_seconds)

    def dispatch(self, task: str, *, follow_up: bool) -> None:
        self._outcome = Outcome("", ok=False)
        self._finished.clear()
        send("dispatch", task=task, follow_up=follow_up)

    def wait(self, timeout_seconds: float) -> bool:
        return self._finished.wait(timeout_seconds)

    def result(self) -> Outcome:
        return self._outcome

    def stop(self) -> None:
        if not self._finished.is_set():
            send("stop")
            self._finished.wait(STOP_SECONDS)
            self._finished.set()

    def settled(self, outcome: Outcome) -> None:
        self.idle.set()
        if not self._finished.is_set():
            self._outcome = outcome
            self._finished.set()


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ClientError("bad_input", f"{message}\n{self.format_help()}")


class TypedCommands(Commands):
    def __init__(self) -> None:
        self._actions: dict[str, tuple[Usage, Callable[[Namespace], Report]]] = {}

    def register(self, usage: Usage, run: Callable[[Namespace], Report]) -> None:
        self._actions[usage.name] = usage, run
        send("register", name=usage.name, help=usage.help)

    def run(self, line: str) -> Report:
        """Options come first. The task is the rest of the line, exactly as typed."""
        found = list(WORD.finditer(line))
        name, *words = [word[word.lastindex or 0] for word in found] or [""]
        if name not in self._actions:
            listing = "\n".join(f"{usage.name:<7} {usage.help}" for usage, _ in self._actions.values())
            if name in ("", "help"):
                return Report(listing, None)
            raise ClientError("bad_input", f"There is no action {name}. These are the actions:\n{listing}")
        usage, run = self._actions[name]
        parser = Parser(name, description=usage.help, add_help=False, allow_abbrev=False)
        usage.add_arguments(parser)
        if usage.takes_task:
            parser.add_argument("task", nargs=REMAINDER)
        if words == ["--help"]:
            return Report(parser.format_help(), None)
        options = parser.parse_args(words)
        if usage.takes_task:
            options.task = line[found[-len(options.task)].start() :] if options.task else None
        return run(options)


class Peer:
    """Reads the host's lines. Each call runs on a thread of its own, so that `kill` works during a cycle."""

    def __init__(self, name: str, thread: str) -> None:
        self._dialogs, self._agent, self._commands = Dialogs(), Agent(), TypedCommands()
        self._cancelled: set[int] = set()
        identity = identify(name, thread=thread)
        self._driver = Driver(Host(identity, self._dialogs, self._agent, Files(name), self._commands, self._agent))

    def serve(self) -> None:
        actions.attach(self._driver, self._commands)
        threading.Thread(target=self._agent.start, daemon=True).start()
        for line in sys.stdin.buffer:
            self._take(json.loads(line))
        self._agent.end()
        # Never released: the interpreter would abort if another thread were writing when it exits.
        _writing.acquire()

    def _take(self, message: Json) -> None:
        match message["type"]:
            case "command" | "ask" | "read":
                threading.Thread(target=self._answer, args=[message], daemon=True).start()
            case "cancel":
                self._cancelled.add(message["id"])
            case "answer" if answers := self._dialogs.open.get(message["id"]):
                answers.put(message.get("value"))
            case "busy":
                self._agent.idle.clear()
            case "settled":
                self._agent.settled(Outcome(message["text"], message["ok"], message["aborted"]))

    def _answer(self, call: Json) -> None:
        try:
            report = self._commands.run(call["line"]) if call["type"] == "command" else self._ask(call)
            send("result", id=call["id"], text=harmless(report.text), data=report.data, from_chat=report.from_chat)
        except ClientError as error:
            send("result", id=call["id"], error=harmless(str(error)))
        except KeyboardInterrupt:
            send("result", id=call["id"], error="The ask was cancelled.")
        except Exception:
            send("result", id=call["id"], error=f"Conductor hit a bug.\n{traceback.format_exc()}")

    def _ask(self, call: Json) -> Report:
        link = self._driver.link(cancelled=lambda: call["id"] in self._cancelled)
        number = call.get("page", 1)
        if call["type"] == "read":
            round_ = self._driver.wait(call["round_id"], link)
        elif call["question"].pop("dry_run", False):
            return files_for(Question(**call["question"]), self._driver.host.identity).dry_run()
        else:
            round_ = self._driver.ask(Question(**call["question"]), link)
        page, count = page_of(answer_of(round_), number)
        notes = [describe_member(round_), link.left_out, describe_page(number, count, "conductor_read", round_["id"])]
        return Report("\n\n".join(filter(None, [page, *notes])), round_, from_chat=True)
