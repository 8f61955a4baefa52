"""The actions that a person can type, with one grammar for the command line and for a host's own commands."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial

from bridge.browsers import shipped
from bridge.hosts.driver import role_actions, task_actions, thread_actions
from bridge.hosts.driver.cycles import last_word_of
from bridge.hosts.driver.driver import AGENT_TIMEOUT_SECONDS, Driver
from bridge.hosts.driver.questions import Question, files_for
from bridge.hosts.driver.rounds import answer_of
from bridge.hosts.ports import Commands, Report, Usage
from conductor.client import ClientError


@dataclass(frozen=True)
class HostAction:
    usage: Usage
    run: Callable[[Driver, Namespace], Report]


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a number of seconds above 0")


def _question_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--thread", metavar="T", help="continue this thread's conversation, or start one under this name")
    add("--platform", metavar="P", help=f"{shipped.in_words()} (default: the thread's, or the one used last)")
    add("--model", metavar="M", help="select this model, where the site allows")
    add(
        "--file",
        dest="files",
        metavar="GLOB",
        action="append",
        default=[],
        help="a file, glob or folder; may be repeated",
    )
    add(
        "--exclude",
        metavar="GLOB",
        action="append",
        default=[],
        help="leave these out, as in .gitignore; may be repeated",
    )
    add("--context", metavar="TEXT", help="background for the task")
    looking = parser.add_mutually_exclusive_group()
    looking.add_argument("--look", action="store_true", help="let the chat look at the current folder's workspace")
    looking.add_argument("--workspace", metavar="NAME", help="let the chat look at this workspace")


def _question(driver: Driver, options: Namespace) -> Question:
    given = {field.name: getattr(options, field.name) for field in fields(Question) if field.name in options}
    if options.task is None:
        given["task"] = driver.host.ui.input("What is the task?", lambda: not driver.ended) or ""
    return Question(**given)


def _ask_arguments(parser: ArgumentParser) -> None:
    _question_arguments(parser)
    add = parser.add_argument
    add("--role", metavar="R", help="ask this role's first free member, in place of a thread or a site")
    add("--council", action="store_true", help="ask every site that is on, or those in --platform A,B or --thread A,B")
    add("--review", action="store_true", help="the council also ranks its answers, and one member sums up")
    add("--dry-run", action="store_true", help="list the files that would be sent, and send nothing")
    add("--timeout", metavar="SECONDS", type=_seconds, help="stop waiting after this long; the round goes on")
    add("--idempotency-key", metavar="KEY", help="a retry with the same key joins the first round")
    add("--round", metavar="ID", help="ask nothing, and wait for this earlier round or council")


def _ask(driver: Driver, options: Namespace) -> Report:
    if getattr(options, "dry_run", False):
        return files_for(Question("", files=options.files, exclude=options.exclude), driver.host.identity).dry_run()
    if options.round is None:
        question = _question(driver, options)
        round_ = driver.ask(question, driver.link(options.timeout))
    elif options.task is None:
        round_ = driver.wait(options.round, driver.link(options.timeout))
    else:
        raise ClientError("bad_input", "Give a task or --round, not both.")
    return Report(answer_of(round_), round_, from_chat=True)


def _cycle_arguments(parser: ArgumentParser) -> None:
    _question_arguments(parser)
    add = parser.add_argument
    add("--max-rounds", metavar="N", type=int, default=10, help="the limit on answers (default: %(default)s)")
    limit = "the time for one task (default: %(default)s)"
    add("--agent-timeout", metavar="SECONDS", type=_seconds, default=AGENT_TIMEOUT_SECONDS, help=limit)
    add("--resume", action="store_true", help="take no task, and go on with the thread's unfinished cycle")


def _cycle(driver: Driver, options: Namespace) -> Report:
    if not options.resume:
        cycle = driver.cycle(_question(driver, options), options.max_rounds, options.agent_timeout)
    elif options.task is not None:
        raise ClientError("bad_input", "Give a task or --resume, not both.")
    elif unfinished := driver.unfinished_cycle(options.thread or driver.host.identity.thread):
        cycle = driver.resume(unfinished, options.agent_timeout)
    else:
        raise ClientError("bad_input", "There is no unfinished cycle to resume. Name its thread with --thread.")
    return Report(last_word_of(cycle), cycle, from_chat=True)


def _thread_argument(parser: ArgumentParser) -> None:
    parser.add_argument("thread", metavar="THREAD", nargs="?")


def _bind_arguments(parser: ArgumentParser) -> None:
    _thread_argument(parser)
    add = parser.add_argument
    add("--conversation", metavar="ID", help="the id in the chat's address (default: choose from a list)")
    add("--platform", metavar="P", help="needed for a chat that no browser has reported")
    add("--workspace", metavar="NAME", help="also let the chat look at this workspace")
    add("--mode", choices=("read-only", "ask", "auto"), help="what it may do there (default: read-only)")


def _kill_arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("thread", metavar="THREAD", nargs="?", help="whose (default: the host's own, or else all)")
    which.add_argument("--round", metavar="ID", help="only this round")


def _orphan_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("verb", choices=("list", "adopt", "dismiss"), nargs="?", default="list")
    add("id", metavar="ID", nargs="?")
    add("--thread", metavar="T", help="adopt it into this thread (default: the one that it was opened for)")
    add("--conversation", metavar="ID", help="the id in the chat's address, when the orphan has none")


def _role_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("verb", choices=("list", "show", "add", "remove"), nargs="?", default="list")
    add("name", metavar="NAME", nargs="?")
    add("members", metavar="MEMBER", nargs="*", help="for add, in order: SITE or SITE:MODEL, with @THREAD or without")
    add("--instructions", metavar="TEXT", help="sent before every task")
    add("--workspace", metavar="NAME", help="let its members read this workspace")


def _tasks_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("verb", choices=("list", "add", "wait", "retry", "kill"), nargs="?", default="list")
    add("subject", metavar="WHAT", nargs="?", help="for add, a file of tasks; otherwise the id of a task or a group")
    add("--role", metavar="R", help="for add: the role of the tasks that name none")
    add("--out", metavar="DIR", help="write the answers to this folder; add and retry then also wait")
    add("--timeout", metavar="SECONDS", type=_seconds, help="stop waiting after this long; the tasks go on")


ASK = HostAction(Usage("ask", "Ask a web chat and show its answer.", _ask_arguments, takes_task=True), _ask)
CYCLE = HostAction(
    Usage("cycle", "Let a web chat plan and review while an agent works.", _cycle_arguments, takes_task=True), _cycle
)
STATUS = HostAction(
    Usage("status", "Show the workspaces, the browsers, what waits, and the latest messages.", _thread_argument),
    thread_actions.status,
)
BIND = HostAction(Usage("bind", "Bind a thread to an existing conversation.", _bind_arguments), thread_actions.bind)
UNBIND = HostAction(
    Usage("unbind", "Part a thread from its conversation, and kill its rounds.", _thread_argument),
    thread_actions.unbind,
)
KILL = HostAction(Usage("kill", "Stop rounds, cycles and tasks.", _kill_arguments), thread_actions.kill)
ORPHAN = HostAction(
    Usage("orphan", "List, adopt or dismiss chats that were opened but never bound.", _orphan_arguments),
    thread_actions.orphan,
)
ROLE = HostAction(Usage("role", "List, add or remove roles.", _role_arguments), role_actions.role)
TASKS = HostAction(
    Usage("tasks", "Give many tasks to roles, show their progress, and save the answers.", _tasks_arguments),
    task_actions.tasks,
)


def attach(driver: Driver, commands: Commands) -> None:
    """Give a long-lived host all the actions, and take up its thread's cycle when it starts again."""
    for action in (ASK, CYCLE, STATUS, BIND, UNBIND, KILL, ORPHAN, ROLE, TASKS):
        commands.register(action.usage, partial(action.run, driver))
    driver.host.lifecycle.on_start(partial(_offer_to_resume, driver))


def _offer_to_resume(driver: Driver) -> None:
    ui = driver.host.ui
    try:
        cycle = driver.unfinished_cycle(driver.host.identity.thread)
    except ClientError:
        # Say nothing: the person may not mean to use Conductor in this session.
        return
    if cycle is None:
        return
    if not ui.confirm("This session has an unfinished cycle. Go on with it?", lambda: not driver.ended):
        ui.notify("The cycle waits: `cycle --resume` goes on with it, and `kill` stops it.")
        return
    try:
        ui.notify(f"The cycle is done. {last_word_of(driver.resume(cycle))}")
    except ClientError as error:
        ui.notify(str(error))
