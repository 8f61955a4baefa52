"""What a model is told when a command seems to have failed because of the sandbox.

Wrong advice costs a turn and a question, so a pattern here names a system's error and not a phrase that other programs
share. Error codes are matched as whole words in capitals: "ModuleNotFoundError" holds ENOTFOUND.
"""

import os
import re
from pathlib import Path

from conductor.text.encodings import printable
from instructions.policy.hiding import Secrecy
from instructions.policy.looking import may_pass_over_hidden
from instructions.sandbox import bubblewrap
from instructions.sandbox.commands import Command
from instructions.sandbox.gitconfig import real
from instructions.sandbox.layout import holds
from instructions.sandbox.withheld_advice import withheld_advice

NO_NETWORK = re.compile(
    r"network is unreachable|(?:could not|couldn't|unable to) resolve (?:host|proxy|address)|failure resolving"
    r"|failure in name resolution|name or service not known|nodename nor servname|UnknownHostException"
    r"|dns error|dial tcp|(?:couldn't|could not|failed to) connect|connection refused"
    r"|(?-i:\b(?:ENETUNREACH|EAI_AGAIN|ENOTFOUND)\b)",
    re.IGNORECASE,
)
NO_ACCESS = re.compile(
    r"read-only file system|resource busy|operation not permitted|(?-i:\b(?:EROFS|EACCES)\b)"
    r"|no new privileges|docker daemon|docker\.sock|authentication agent|^bwrap: |could not write config file"
    # A relative path's "Permission denied" is nearly always a script that is not executable.
    r"|[ ']/[^\s:]*'?: permission denied|permission denied: '/",
    re.IGNORECASE | re.MULTILINE,
)
NO_WRITING = re.compile(
    r"read-?only (?:file system|database)|(?-i:\bEROFS\b)|could not lock config|unable to open database", re.IGNORECASE
)
NOT_PERMITTED = re.compile(r"operation not permitted|(?-i:\bEPERM\b)", re.IGNORECASE)
"""All that sandbox-exec says, whether it refuses a write, a read or a socket."""
SOCKET_CALL = re.compile(r"\b(?:listen|bind|connect)\b", re.IGNORECASE)
QUOTED = re.compile(r"^[^\s:]+\.\w+:\d+:(?!\d+:)|\bassert|\braise |\bexpect\(|side_effect", re.IGNORECASE)
"""A line that a search has found, or a test's source or assertion, holds an error's words without being that error."""
WRITE_REFUSED = re.compile(r"^error: could not write config file|: Read-only file system$", re.MULTILINE)
"""A command may succeed in spite of these."""
READ_REFUSED = re.compile(r"permission denied|operation not permitted|\bEACCES\b", re.IGNORECASE)
PATH_WORD = re.compile(r"[\w./-]+")
LONG_LISTING = re.compile(r"^[-d]r[-w][-xs].*", re.MULTILINE)
MOST_NAMED = 3


def advice(command: Command, output: str) -> str:
    """What may have made a command fail, of all that Conductor keeps from it."""
    has_network = command.network or not command.confined
    withheld = withheld_advice(command.text, output, command.folder.passed_variables, network=has_network)
    return " ".join(filter(None, [_sandbox_advice(command, output), withheld]))


def _sandbox_advice(command: Command, output: str) -> str:
    """Name the option to use, if a failed command's output looks like the sandbox's doing."""
    if not command.confined:
        return ""
    ending = _errors(command, output)
    if needs_more_than_a_look(command, output):
        return (
            "This command ran as one that only looks, with the workspace read-only and no network. If it needs more, "
            'send it to exec in the JSON form with "read_only": false. A person may have to approve.'
        )
    if command.proxy and (command.proxy.has_refused or command.proxy.advice()):
        return command.proxy.advice()
    if command.proxy and NO_NETWORK.search(ending):
        return (
            "The sandbox reaches other hosts only through the proxy in $HTTPS_PROXY, and its localhost only this "
            'workspace\'s jobs. If the command needs more, send it in the JSON form with "network": true.'
        )
    if not (command.network or command.uses_bubblewrap) and (NO_NETWORK.search(ending) or _refused_socket(ending)):
        return (
            "The sandbox has no network, and on macOS no localhost either. "
            'If the command needs one, send it in the JSON form with "network": true.'
        )
    if not command.network and NO_NETWORK.search(ending):
        return (
            "The sandbox has no network, and its localhost reaches only this workspace's jobs. "
            'If the command needs more, send it in the JSON form with "network": true.'
        )
    if not NO_ACCESS.search(ending) and not _misses_hidden_path(command, ending):
        return ""
    if command.read_only:
        return 'This command ran with the workspace read-only. Going beyond the sandbox takes "sandbox": false.'
    return (
        "The sandbox hides the home folder and host sockets, and lets commands write only in the workspace (not git's "
        'hooks or config) and $TMPDIR. If the command needs more, send it in the JSON form with "sandbox": false.'
    )


def needs_more_than_a_look(command: Command, output: str) -> bool:
    ending = _errors(command, output) if command.read_only else ""
    refusals = [] if command.uses_bubblewrap else filter(NOT_PERMITTED.search, ending.splitlines())
    if any(not any(_mentions(line, path) for path in command.hidden.paths) for line in refusals):
        return True
    return bool(NO_NETWORK.search(ending) or NO_WRITING.search(ending))


def _refused_socket(ending: str) -> bool:
    """A traceback has the call on one line and the error on another."""
    return bool(NOT_PERMITTED.search(ending) and SOCKET_CALL.search(ending))


def _errors(command: Command, output: str) -> str:
    """The last lines, less those that cannot be the sandbox's doing."""
    # What is protected in the workspace is read-only, and `hiding_note` speaks of what is hidden there.
    own_denial = re.compile(rf"^(?=.*{re.escape(str(command.folder.root))}/).*(?:permission denied|EACCES)", re.I)
    lines = output[-20_000:].splitlines()
    return "\n".join(line for line in lines if not QUOTED.search(line) and not own_denial.search(line))


def hiding_note(command: Command, output: str) -> str:
    """Say what was hidden from the command, unless that cannot have changed its output."""
    if not (paths := command.hidden.paths):
        return ""
    reached = [real(command.cwd, word) for word in PATH_WORD.findall(command.text[:2000])]
    # A long listing gives a hidden file's size as 0.
    mentions = "\n".join([command.text, *LONG_LISTING.findall(output[-20_000:])])
    named = [path for path in paths if _mentions(mentions, path) or any(holds(path, place) for place in reached)]
    folders = any(path.is_dir() for path in paths)
    if not (named or READ_REFUSED.search(output[-20_000:]) or may_pass_over_hidden(command.text, folders=folders)):
        return ""
    shown = list(dict.fromkeys([*named, *paths]))[:MOST_NAMED]
    names = ", ".join(_name(path, command.folder.root) for path in shown)
    more = f" and {len(paths) - MOST_NAMED} more" if paths[MOST_NAMED:] else ""
    # A denied read would cost the model its whole message.
    askable = [path for path in shown if command.hidden.secrecy.get(path) in (Secrecy.LIKELY_SECRET, Secrecy.ASKED)]
    way = f" To ask for {_name(askable[0], command.folder.root)}, use files/read." if askable else ""
    return f"Hidden from this command: {names}{more}. Each exists, and only seems empty or unreadable.{way}"


def _mentions(text: str, path: Path) -> bool:
    return path.name in text and bool(re.search(rf"(?<![\w.-]){re.escape(path.name)}(?![\w.-])", text))


def _name(path: Path, root: Path) -> str:
    name = printable(os.path.relpath(path, root))
    return f"{name}/" if path.is_dir() else name


def _misses_hidden_path(command: Command, output: str) -> bool:
    places = (f"{Path.home()}/", f"{bubblewrap.HOME}/", "/var/", "/run/", "/mnt/", "/media/", "/srv/")
    lines = (line for line in output.splitlines() if "No such file" in line and str(command.folder.root) not in line)
    return any(re.search(rf"(?<![\w./]){re.escape(place)}", line) for line in lines for place in places)
