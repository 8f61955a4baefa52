"""The sandbox on macOS: a profile for sandbox-exec, in which the last rule that matches decides."""

from collections.abc import Iterable
from pathlib import Path

from instructions.sandbox import apple_tools, environment, private_home, short_paths, toolchains
from instructions.sandbox.layout import PLAIN, Access, Layout, Particulars, holds, plan
from instructions.sandbox.processes import Launch
from instructions.workspaces.folder import Folder

PROGRAM = "/usr/bin/sandbox-exec"
PRIVATE = ["/Users", "/Volumes", "/System/Volumes/Data", "/private/tmp"]
PRIVATE += ["/private/var/folders", "/private/var/root", "/private/var/tmp"]
SYSTEM = {Path("/"): Access.READ} | {Path(name): Access.NONE for name in PRIVATE}

# Not all of them: kern.procargs2 gives out the environment of the person's other programs, the server's included.
SYSCTL_FAMILIES = ("hw.", "machdep.", "kern.os", "kern.max", "kern.proc.pid.", "kern.proc.pgrp.", "net.routetable.")
SYSCTLS = (
    *("kern.argmax", "kern.bootargs", "kern.boottime", "kern.hostname", "kern.ngroups", "kern.secure_kernel"),
    *("kern.tcsm_available", "kern.tcsm_enable", "kern.usrstack64", "kern.version", "kern.willshutdown"),
    *("security.mac.lockdown_mode_state", "sysctl.proc_cputype", "sysctl.proc_translated", "vm.loadavg"),
)
# com.apple.bsd.dirhelper is left out on purpose: see `apple_tools`.
SERVICES = (
    *("system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "system.logger", "logd"),
    *("system.notification_center", "PowerManagement.control", "cfprefsd.daemon", "cfprefsd.agent"),
)
NETWORK_SERVICES = (
    *("SystemConfiguration.configd", "SystemConfiguration.DNSConfiguration", "dnssd.service", "networkd"),
    *("ocspd", "trustd.agent", "SecurityServer"),
)


def _each(form: str, names: Iterable[str]) -> str:
    return " ".join(map(form.format, names))


BASE = f"""\
(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read {_each('(sysctl-name-prefix "{}")', SYSCTL_FAMILIES)} {_each('(sysctl-name "{}")', SYSCTLS)})
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))
(allow mach-lookup {_each('(global-name "com.apple.{}")', SERVICES)} (local-name "com.apple.cfprefsd.agent"))
(allow user-preference-read (preference-domain "kCFPreferencesAnyApplication"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket (socket-domain AF_UNIX))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
"""
# These follow the rules for folders, which cover /dev too. Of the terminals, a command opens only those that it made.
DEVICES = f"""\
(allow file-write-data file-ioctl {_each('(literal "/dev/{}")', ("null", "zero", "tty", "dtracehelper"))})
(allow file-write-data file-ioctl (subpath "/dev/fd"))
(allow file-write* file-ioctl (literal "/dev/ptmx"))
(deny file-read-data (regex #"^/dev/ttys"))
(allow file-read-data file-write* (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys"))
"""
# Apple's bash 3.2 ignores TMPDIR for a here-document. It asks whether these folders are writable, and makes sh-thd-N.
HERE_DOCUMENTS = """\
(allow file-read-metadata file-write-data (literal "/private/tmp") (literal "/private/var/tmp"))
(allow file-read* file-write* (regex #"^/private/(var/)?tmp/sh-thd-?[0-9]+$"))
"""
NETWORK = f"""\
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup {_each('(global-name "com.apple.{}")', NETWORK_SERVICES)})
"""
SOCKETS = "({0} network-bind network-inbound (local unix-socket {1}))\n({0} network-outbound (remote unix-socket {1}))"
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
    if developer := apple_tools.developer_folder():
        layout.show(developer)
    temp = short_paths.shorten(layout.temp)
    layout.aliases[temp] = layout.temp
    env = environment.confined(layout.home, temp, network=network, passed=folder.passed_variables)
    env |= toolchains.variables() | apple_tools.variables(env) | {"TMPPREFIX": f"{temp}/zsh"}
    env |= particulars.git_variables(particulars.git_helper, env["PATH"])
    return Launch(
        [PROGRAM, "-p", profile(layout, network=network, hidden=particulars.hidden), *argv],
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


def profile(layout: Layout, *, network: bool, hidden: Iterable[Path] = ()) -> str:
    rules = sorted(layout.rules.items(), key=lambda rule: rule[0].parts)
    rules += [(layout.home, Access.WRITE), (layout.temp, Access.WRITE)]
    lines = [RULES[access].format(f"(subpath {_quoted(path)})") for path, access in rules]
    writable = [path for path, access in rules if access is Access.WRITE]
    lines += [
        SOCKETS.format("allow" if access is Access.WRITE else "deny", f"(subpath {_quoted(path)})")
        for path, access in rules
        if any(holds(folder, path) for folder in writable)
    ]
    # Resolving a path looks at every folder on the way to it. What policy hides must still be seen to exist.
    shown = [*(path for path, access in rules if access is not Access.NONE), *layout.aliases, *hidden]
    places = {place for path in shown for place in (path, *path.parents)}
    lines += [f"(allow file-read-metadata (literal {_quoted(place)}))" for place in sorted(places)]
    # The server trusts these folders to stay what they are, and not to become symlinks.
    fixed = layout.pinned | set(writable)
    lines += [f"(deny file-write-unlink (literal {_quoted(path)}))" for path in sorted(fixed)]
    lines += [f"(deny file-write* (literal {_quoted(path)}))" for path in sorted(layout.guards)]
    return BASE + "\n".join(lines) + "\n" + DEVICES + HERE_DOCUMENTS + (NETWORK if network else "")


def trial_profile() -> str:
    """It has the fixed rules and those for folders and sockets, so that one which this macOS rejects shows at once."""
    nowhere = Path("/private/var/empty/conductor")
    return profile(Layout(nowhere, nowhere, {Path("/"): Access.READ, nowhere / "hidden": Access.NONE}), network=True)


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
