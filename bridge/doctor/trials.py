"""What `conductor doctor --deep` tries, through a real server. A trial returns what worked, or raises."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from bridge.doctor.findings import Check, Finding, fail, ok, warn
from bridge.doctor.scratch_server import PYTHON, Outcome, ScratchServer, TrialFailed, scratch_server
from conductor.client import ClientError
from conductor.system import shells
from instructions.sandbox.environment import program
from instructions.sandbox.probe import probe, shell_name

WORKED = "it-worked"
HERE_DOCUMENT = f"cat <<END\n{WORKED}\nEND"
TEMP_FILE = """
import tempfile
with tempfile.TemporaryFile() as file:
    file.write(b"!")
"""
# The path is as long as the one that Python's multiprocessing uses.
SOCKET = """
import socket, tempfile
family = getattr(socket, "AF_UNIX", socket.AF_INET)
with tempfile.TemporaryDirectory(prefix="pymp-") as folder:
    with socket.socket(family) as listener, socket.socket(family) as caller:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"{folder}/listener-12345678")
        listener.listen()
        caller.connect(listener.getsockname())
        caller.sendall(b"!")
        assert listener.accept()[0].recv(1) == b"!"
"""
TERMINAL = """
import os
ours, theirs = os.openpty()
os.write(theirs, b"!")
assert os.read(ours, 1) == b"!"
"""
TICKING = """
import subprocess, sys, time
if sys.argv[1:]:
    for _ in range(600):
        with open("ticks", "a") as file:
            file.write(".")
        time.sleep(0.05)
else:
    subprocess.run([sys.executable, __file__, "child"])
"""
LIMIT_SECONDS = 1.5
QUIET_SECONDS = 0.3


class NotTried(Exception):
    """Its text says what this machine lacks."""


def checks() -> Generator[tuple[str, Check], None, None]:
    """Each must be run before the next is asked for. Closing this stops the server and deletes its folder."""
    with scratch_server() as server, ExitStack() as stack:
        has_started = False

        def start(server: ScratchServer) -> str:
            nonlocal has_started
            stack.enter_context(server.running())
            has_started = True
            return "A server started in a scratch folder"

        yield "Start", partial(_attempt, start, server)
        if has_started:
            yield from ((subject, partial(_attempt, trial, server)) for subject, trial in TRIALS.items())


def _attempt(trial: Callable[[ScratchServer], str], server: ScratchServer) -> Iterator[Finding]:
    try:
        yield ok(trial(server))
    except NotTried as lack:
        yield warn(f"Not tried: {lack}")
    except TrialFailed as failure:
        yield fail(server.quote(str(failure)))
    except ClientError as error:
        yield fail(f"The scratch server did not answer as it should ({error.code}).")


def _run(server: ScratchServer, command: str, *, read_only: bool = False, **options: Any) -> Outcome:
    outcome = server.send("exec", command=command, read_only=read_only, **options)
    if not (outcome.succeeded and WORKED in outcome.text):
        raise TrialFailed(outcome.text or "The command printed nothing.")
    return outcome


def _run_quietly(server: ScratchServer, command: str) -> None:
    """A warning would be in every result that a chat gets."""
    if (text := _run(server, command).text).strip() != WORKED:
        raise TrialFailed(f"It worked, but printed: {text.replace(WORKED, '')}")


def _python(server: ScratchServer, name: str, source: str) -> str:
    (server.workspace / f"try_{name}.py").write_text(f"{source}\nprint({WORKED!r})\n")
    return f"{PYTHON.name} try_{name}.py"


def _need_posix_shell() -> None:
    if not shells.is_posix():
        raise NotTried("it needs bash. Install Git for Windows.")


def _need_sandbox() -> None:
    if not probe().available:
        raise NotTried("there is no sandbox.")


def command(server: ScratchServer) -> str:
    _run_quietly(server, f"echo {WORKED}")
    return f"It ran in {shell_name()}, {'in the sandbox' if probe().available else 'with no sandbox'}"


def git(server: ScratchServer) -> str:
    _need_posix_shell()
    if not program("git"):
        raise NotTried("git is missing.")
    (server.workspace / "first.txt").write_bytes(b"first")
    _run_quietly(server, f"git -c init.defaultBranch=main init -q --template= && echo {WORKED}")
    # In a second command, since the sandbox protects a repository only from then on.
    settings = "git config user.name Trial && git config user.email trial@example.com"
    commit = f"git -c commit.gpgSign=false -c core.hooksPath=none commit -qm {WORKED}"
    _run_quietly(server, f"{settings} && git add first.txt && {commit} && git log --format=%s")
    return "It made a repository, a setting and a commit"


def here_document(server: ScratchServer) -> str:
    _need_posix_shell()
    _run_quietly(server, HERE_DOCUMENT)
    return "A here-document was read"


def temp_file(server: ScratchServer) -> str:
    _run_quietly(server, _python(server, "temp", TEMP_FILE))
    if shells.is_posix():
        _run_quietly(server, f'file=$(mktemp) && echo {WORKED} >"$file" && cat "$file" && rm "$file"')
    return "One was made and written"


def socket(server: ScratchServer) -> str:
    _run_quietly(server, _python(server, "socket", SOCKET))
    return "A command connected to one of its own"


def terminal(server: ScratchServer) -> str:
    _need_sandbox()
    _run_quietly(server, _python(server, "terminal", TERMINAL))
    return "A command opened one of its own"


def refused_write(server: ScratchServer) -> str:
    _need_sandbox()
    (outside := server.folder / "outside.txt").write_text("kept")
    _run(server, f"echo changed >../{outside.name}; echo {WORKED}")
    if outside.read_text() != "kept":
        raise TrialFailed("A command changed a file outside its workspace. Do not use auto mode.")
    return "A command could not change a file outside its workspace"


def look(server: ScratchServer) -> str:
    _need_sandbox()
    (server.workspace / ".env").write_text("plain words\n")
    outcome = _run(server, f"cat .env; echo >looked.txt; {HERE_DOCUMENT}", read_only=True)
    if (server.workspace / "looked.txt").exists():
        raise TrialFailed("A command that may only look wrote a file. Do not connect a chat.")
    if "plain words" in outcome.text:
        raise TrialFailed("A command that may only look read .env. Do not connect a chat.")
    return "A command that only looks could neither write nor read .env"


def time_limit(server: ScratchServer) -> str:
    (ticks := server.workspace / "ticks").touch()
    outcome = server.send("exec", command=_python(server, "ticking", TICKING), timeout_seconds=LIMIT_SECONDS)
    if "timed out" not in outcome.text:
        raise TrialFailed(f"The command was not ended at its limit: {outcome.text}")
    before = ticks.read_text()
    time.sleep(QUIET_SECONDS)
    if ticks.read_text() != before:
        raise TrialFailed("The command was ended, but a program that it had started went on.")
    return "A command was ended at its limit"


def undo(server: ScratchServer) -> str:
    (file := server.workspace / "notes.txt").write_bytes(b"before")
    outcome = _run(server, _python(server, "change", f"open({file.name!r}, 'w').close()"))
    if file.read_bytes():
        raise TrialFailed("The command did not change its file.")
    answer = server.client("operator").post(f"/messages/{outcome.message_id}/undo", {})
    if file.read_bytes() != b"before":
        raise TrialFailed(f"The file was not restored. {answer['note']}")
    return "A command's change was taken back"


TRIALS = {
    "Command": command,
    "Commit": git,
    "Heredoc": here_document,
    "Temp file": temp_file,
    "Socket": socket,
    "Terminal": terminal,
    "Confinement": refused_write,
    "Looking": look,
    "Time limit": time_limit,
    "Undo": undo,
}
