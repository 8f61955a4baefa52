"""The sandbox on Linux."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from instructions.sandbox import environment, private_home, toolchains
from instructions.sandbox.descriptor_numbers import FIRST_SOURCE_FD, GATE_FD
from instructions.sandbox.gitconfig import real
from instructions.sandbox.layout import PLAIN, Access, Layout, Particulars, holds, plan
from instructions.sandbox.processes import Launch
from instructions.workspaces.folder import Folder

# The private home appears here, away from the data folder, so that all of that can stay hidden.
HOME = Path("/run/conductor/home")
TEMP = Path("/tmp")
GIT_HELPER = Path("/run/conductor/git")
# A looking command's home and temp folders are in memory, and each holds this much.
THROWAWAY_BYTES = 512 * 2**20
ISOLATION = [
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--die-with-parent", "--new-session"),
]

# People's files, services' data and sockets. Every other top-level folder is readable.
PRIVATE = {"home", "root", "run", "tmp", "var", "mnt", "media", "srv", "proc", "dev", "boot", "lost+found"}
SOFTWARE = [
    "/var/lib/dpkg",
    "/var/lib/rpm",
    "/var/lib/ca-certificates",
    "/var/cache/fontconfig",
    "/home/linuxbrew/.linuxbrew",
]
# Hidden when Conductor runs as root, which owns these and so could read them even with its capabilities dropped.
ROOT_SECRETS = {"/etc": "g?shadow.*", "/etc/ssh": "ssh_host_.*_key", "/etc/ssl": "private"}


def launch(
    bwrap: str,
    argv: list[str],
    folder: Folder,
    cwd: Path,
    *,
    network: bool,
    read_only: bool,
    particulars: Particulars = PLAIN,
) -> Launch:
    """Return the call that runs `argv` in the sandbox. Unless `read_only`, it keeps the network that it starts in.

    Once the sandbox is built, it waits for a byte on GATE_FD.
    """
    if sys.platform == "win32":
        raise NotImplementedError
    top = list(os.scandir("/"))
    links = {Path(one): real(Path(one)) for one in top if one.is_symlink()}
    system = {Path(one): Access.READ for one in top if one.name not in PRIVATE and one.is_dir(follow_symlinks=False)}
    system |= {real(Path(name)): Access.READ for name in SOFTWARE if os.access(name, os.F_OK)}
    if os.getuid() == 0:
        system |= dict.fromkeys(_root_secrets(), Access.NONE)
    layout = plan(folder, system, read_only=read_only, hidden=particulars.hidden)
    if network:
        layout.show(Path("/etc/resolv.conf"))
    for path in _host_sockets():
        layout.restrict(path, Access.NONE)
    options, sources = _mounts(layout, links, particulars, read_only=read_only)
    if read_only:
        options.append("--unshare-net")
    return Launch(
        argv=[bwrap, *ISOLATION, *options, "--block-fd", str(GATE_FD), "--chdir", str(cwd), "--", *argv],
        env=environment.confined(HOME, TEMP, network=network, passed=folder.passed_variables)
        | toolchains.variables()
        | particulars.git_variables(GIT_HELPER, environment.search_path()),
        confined=True,
        sources=sources,
        guards={str(path): target for path, target in layout.guards.items()},
        temp="" if read_only else str(layout.temp),
        home="" if read_only else str(layout.home),
        memory_folders=["/dev", str(TEMP), str(HOME)] if read_only else ["/dev"],
    )


def _root_secrets() -> Iterator[Path]:
    for folder, pattern in ROOT_SECRETS.items():
        with suppress(OSError):
            yield from (real(Path(folder, name)) for name in filter(re.compile(pattern).fullmatch, os.listdir(folder)))  # noqa: PTH208


def _host_sockets() -> set[Path]:
    """A read-only mount does not stop a connection, so a socket in a visible folder has to be covered."""
    found = set()
    rows = (line.split(maxsplit=7) for line in Path("/proc/net/unix").read_bytes().splitlines())
    for name in {row[7] for row in rows if len(row) == 8 and row[7].startswith(b"/")}:
        with suppress(OSError):
            if stat.S_ISSOCK((path := Path(os.fsdecode(name))).stat().st_mode):
                found.add(real(path))
    return found


def _own_folders(layout: Layout, particulars: Particulars, *, read_only: bool) -> tuple[list[str], list[str]]:
    """A looking command gets empty ones, in which it can read what earlier commands have left."""
    options, sources = [], list[str]()
    if particulars.git_helper:
        options += ["--ro-bind" if read_only else "--bind", str(particulars.git_helper), str(GIT_HELPER)]
    for private, place in ((layout.home, HOME), (layout.temp, TEMP)):
        if not read_only:
            options += ["--bind", str(private), str(place)]
            continue
        options += ["--size", str(THROWAWAY_BYTES), "--tmpfs", str(place)]
        if place == HOME or "tmp" in particulars.text.lower():
            for entry in private_home.lent_entries(private, particulars.text):
                options += ["--ro-bind-fd", str(FIRST_SOURCE_FD + len(sources)), str(place / entry.name)]
                sources.append(str(entry))
    return options, sources


def _mounts(
    layout: Layout, links: dict[Path, Path], particulars: Particulars, *, read_only: bool
) -> tuple[list[str], list[str]]:
    covers = _scaffolds(layout)
    options, sources = _own_folders(layout, particulars, read_only=read_only)
    options = ["--proc", "/proc", "--dev", "/dev", *options]
    for path in covers:
        options += ["--tmpfs", str(path)]
    rules = dict.fromkeys(layout.pinned, Access.WRITE) | layout.rules
    for path in sorted(rules, key=str):
        access, around = rules[path], layout.access(path.parent)
        if access is around and path not in layout.pinned:
            continue
        if access is Access.NONE and path.is_dir():
            passage = any(rules[inner] is not Access.NONE for inner in rules if holds(path, inner))
            # A search passes over a folder that seems empty. Git would take its files for deleted if it could enter.
            closed = "0444" if path in particulars.hidden else "0000"
            options += ["--perms", "0111" if passage else closed, "--tmpfs", str(path)]
            covers.append(path)
        elif access is Access.NONE:
            # `grep -r` fails if a file cannot be opened. A command that can write must not take it for an empty one.
            seems_empty = read_only and path in particulars.hidden
            options += [
                "--ro-bind",
                str(private_home.empty_file(layout.home) if seems_empty else os.devnull),
                str(path),
            ]
        elif Access.WRITE in (access, around):
            kind = "--bind-fd" if access is Access.WRITE else "--ro-bind-fd"
            options += [kind, str(FIRST_SOURCE_FD + len(sources)), str(path)]
            sources.append(str(path))
        else:
            options += ["--ro-bind-try", str(path), str(path)]
    for alias, target in sorted(layout.aliases.items()):
        covered = alias.parent != Path("/") and any(parent in links for parent in alias.parents)
        if not covered and ".." not in alias.parts and layout.access(alias) is Access.NONE:
            links[alias] = target
    for link, target in links.items():
        if link != TEMP:
            options += ["--symlink", str(target), str(link)]
    for path in (*covers, Path("/")):
        options += ["--remount-ro", str(path)]
    return options, sources


def _scaffolds(layout: Layout) -> list[Path]:
    """Return the folders of /tmp that lead to mounts, such as a workspace there.

    Each gets a file system of its own. Otherwise bubblewrap would make mount points in the private temp folder, through
    whatever symlinks a command had left, and a write beside the workspace would seem to succeed.
    """
    shown = [*(path for path, access in layout.rules.items() if access is not Access.NONE), *layout.aliases]
    firsts = {TEMP / path.parts[2] for path in shown if path != TEMP and holds(TEMP, path)}
    for first in firsts:
        point = layout.temp / first.name
        if point.is_symlink() or point.is_file():
            point.unlink(missing_ok=True)
    return sorted(first for first in firsts if layout.access(first) is Access.NONE and first not in layout.aliases)
