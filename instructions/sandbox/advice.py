"""What a model is told when a command seems to have failed because of the sandbox.

Wrong advice costs a turn and a question, so a pattern here names a system's error and not a phrase that other programs
share. Error codes are matched as whole words in capitals: "ModuleNotFoundError" holds ENOTFOUND.
"""

import re
from pathlib import Path

from instructions.sandbox import bubblewrap
from instructions.sandbox.commands import Command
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
QUOTED = re.compile(r"^[^\s:]+\.\w+:\d+:(?!\d+:)|\bassert|\braise |\bexpect\(|side_effect", re.IGNORECASE)
"""A line that a search has found, or a test's source or assertion, holds an error's words without being that error."""


def advice(command: Command, output: str) -> str:
    """What may have made a command fail, of all that Conductor keeps from it."""
    has_network = command.network or not command.confined
    withheld = withheld_advice(command.text, output, command.folder.passed_variables, network=has_network)
    return " ".join(filter(None, [_sandbox_advice(command, output), withheld]))


def _sandbox_advice(command: Command, output: str) -> str:
    """Name the option to use, if a failed command's output looks like the sandbox's doing."""
    if not command.confined:
        return ""
    # Nothing in the workspace is denied by the sandbox: what is protected there is read-only.
    own_denial = re.compile(rf"^(?=.*{re.escape(str(command.folder.root))}/).*(?:permission denied|EACCES)", re.I)
    lines = output[-20_000:].splitlines()
    ending = "\n".join(line for line in lines if not QUOTED.search(line) and not own_denial.search(line))
    if command.proxy and (command.proxy.has_refused or command.proxy.advice()):
        return command.proxy.advice()
    if command.proxy and NO_NETWORK.search(ending):
        return (
            "The sandbox reaches other hosts only through the proxy in $HTTPS_PROXY, and its localhost only this "
            'workspace\'s jobs. If the command needs more, send it in the JSON form with "network": true.'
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


def _misses_hidden_path(command: Command, output: str) -> bool:
    places = (f"{Path.home()}/", f"{bubblewrap.HOME}/", "/var/", "/run/", "/mnt/", "/media/", "/srv/")
    lines = (line for line in output.splitlines() if "No such file" in line and str(command.folder.root) not in line)
    return any(re.search(rf"(?<![\w./]){re.escape(place)}", line) for line in lines for place in places)
