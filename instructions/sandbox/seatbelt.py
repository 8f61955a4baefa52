"""The sandbox on macOS: a profile for sandbox-exec, in which the last rule that matches decides."""

from pathlib import Path

from instructions.sandbox import environment, private_home, toolchains
from instructions.sandbox.layout import PLAIN, Access, Layout, Particulars, plan
from instructions.sandbox.processes import Launch
from instructions.workspaces.folder import Folder

PROGRAM = "/usr/bin/sandbox-exec"
PRIVATE = ["/Users", "/Volumes", "/System/Volumes/Data", "/private/tmp", "/private/var/folders", "/private/var/root"]
SYSTEM = {Path("/"): Access.READ} | {Path(name): Access.NONE for name in PRIVATE}

BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.logger"))
(allow file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
"""
NETWORK = """\
(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.dnssd.service" "com.apple.networkd" "com.apple.ocspd" "com.apple.trustd.agent"))
"""
RULES = {
    Access.NONE: "(deny file-read* file-write* {0})",
    Access.READ: "(allow file-read* {0})\n(deny file-write* {0})",
    Access.WRITE: "(allow file-read* file-write* {0})",
}


def launch(
    argv: list[str], folder: Folder, cwd: Path, *, network: bool, read_only: bool, particulars: Particulars = PLAIN
) -> Launch:
    layout = plan(folder, SYSTEM, read_only=read_only, hidden=particulars.hidden)
    if read_only:
        _use_throwaway_folders(layout, private_home.scratch(folder))
    if particulars.git_helper:
        layout.rules[particulars.git_helper] = Access.READ if read_only else Access.WRITE
    env = environment.confined(layout.home, layout.temp, network=network, passed=folder.passed_variables)
    env |= toolchains.variables() | particulars.git_variables(particulars.git_helper)
    return Launch(
        [PROGRAM, "-p", profile(layout, network=network), *argv],
        env,
        str(cwd),
        temp=str(layout.temp),
        home=str(layout.home),
    )


def _use_throwaway_folders(layout: Layout, scratch: Path) -> None:
    """What earlier commands have left stays readable."""
    layout.rules |= {layout.home: Access.READ, layout.temp: Access.READ}
    for name, private in (("home", layout.home), ("tmp", layout.temp)):
        (scratch / name).mkdir()
        for entry in private_home.lent_entries(private, ""):
            (scratch / name / entry.name).symlink_to(entry)
    layout.home, layout.temp = scratch / "home", scratch / "tmp"


def profile(layout: Layout, *, network: bool) -> str:
    rules = sorted(layout.rules.items(), key=lambda rule: rule[0].parts)
    rules += [(layout.home, Access.WRITE), (layout.temp, Access.WRITE)]
    lines = [RULES[access].format(f"(subpath {_quoted(path)})") for path, access in rules]
    # Resolving a path looks at every folder on the way to it.
    shown = [*(path for path, access in rules if access is not Access.NONE), *layout.aliases]
    places = {place for path in shown for place in (path, *path.parents)}
    lines += [f"(allow file-read-metadata (literal {_quoted(place)}))" for place in sorted(places)]
    # The server trusts these folders to stay what they are, and not to become symlinks.
    fixed = layout.pinned | {path for path, access in rules if access is Access.WRITE}
    lines += [f"(deny file-write-unlink (literal {_quoted(path)}))" for path in sorted(fixed)]
    lines += [f"(deny file-write* (literal {_quoted(path)}))" for path in sorted(layout.guards)]
    return BASE + "\n".join(lines) + "\n" + (NETWORK if network else "")


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
