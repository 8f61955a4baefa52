"""Finds the files and folders that policy keeps from a command, so that the sandbox can cover them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from instructions.policy.hiding import Hiding, Secrecy
from instructions.sandbox import repositories
from instructions.sandbox.gitconfig import real
from instructions.sandbox.layout import holds
from instructions.sandbox.listings import Listing, list_tree
from instructions.sandbox.processes import CannotRun
from instructions.workspaces.folder import Folder

# Each takes a mount, and mounts get slower as they add up.
MOST_PATHS = 200


@dataclass(frozen=True)
class Hidden:
    """Real paths, of which none lies inside another."""

    paths: tuple[Path, ...] = ()
    channels: tuple[Path, ...] = ()
    """Sockets and named pipes, through which a looking command could have a job change something."""
    secrecy: dict[Path, Secrecy] = field(default_factory=dict)
    """Why each path is hidden, if that is for its own name."""


def find_hidden(folder: Folder, hiding: Hiding, *, read_only: bool) -> Hidden:
    if not (read_only or hiding.denied or hiding.asked or hiding.likely_secrets):
        return Hidden()
    root, skipped = folder.root, tuple(real(path) for path in (*folder.hidden, folder.state))
    listings = list_tree(root, replace(hiding, approved=()), skipped)
    paths, secrecy = set(_secret_paths(root, listings, hiding)), _secrecy(root, listings)
    paths |= set(_other_names(root, listings, paths))
    if hiding.likely_secrets and (top := repositories.shown_checkout(root)):
        # The rest of the work tree is in view. Rules say nothing of it, but it may hold secrets too.
        around = list_tree(top, Hiding(likely_secrets=True), (root, *skipped))
        named = tuple(os.path.relpath(root / path, top) for path in hiding.approved)
        paths |= set(_secret_paths(top, around, Hiding(approved=named)))
        secrecy |= _secrecy(top, around)
    channels = [root / path for listing in listings.values() for path in listing.channels] if read_only else []
    return Hidden(_few_enough(root, _outermost(paths)), tuple(channels[:MOST_PATHS]), secrecy)


def _secrecy(root: Path, listings: dict[str, Listing]) -> dict[Path, Secrecy]:
    return {root / path: secrecy for listing in listings.values() for path, secrecy in listing.secret.items()}


def _secret_paths(root: Path, listings: dict[str, Listing], hiding: Hiding) -> Iterator[Path]:
    secret = {path: secrecy for listing in listings.values() for path, secrecy in listing.secret.items()}
    # Approval for `.env` is also for the `.env.local` that it links to.
    opened = {real(root, path) for path in secret if hiding.approves(path)}
    for path, secrecy in secret.items():
        for part in _unapproved(root, path, secrecy, hiding):
            target = real(root, part)
            if not (holds(target, root) or (secrecy is Secrecy.LIKELY_SECRET and target in opened)):
                yield target
    yield from (root / prefix for prefix, listing in listings.items() if listing.closed and prefix)


def _unapproved(root: Path, path: str, secrecy: Secrecy, hiding: Hiding) -> Iterator[str]:
    if secrecy is Secrecy.DENIED or not hiding.approves_part_of(path):
        yield path
    elif not hiding.approves(path):
        try:
            names = os.listdir(root / path)  # noqa: PTH208
        except OSError:
            yield path
            return
        for name in names:
            yield from _unapproved(root, f"{path}/{name}", secrecy, hiding)


def _other_names(root: Path, listings: dict[str, Listing], hidden: set[Path]) -> Iterator[Path]:
    """The hard links to hidden files."""
    secret = {inode for listing in listings.values() for inode in listing.secret_inodes}
    if not (secret and hidden):
        return
    sharing = {prefix: listing for prefix, listing in listings.items() if not secret.isdisjoint(listing.inodes)}
    counts = Counter(inode for listing in sharing.values() for inode in listing.inodes if inode in secret)
    shared = {inode for inode, count in counts.items() if count > 1}
    names: dict[tuple[int, int], list[Path]] = {}
    for prefix in (prefix for prefix, listing in sharing.items() if not shared.isdisjoint(listing.inodes)):
        with suppress(OSError), os.scandir(root / prefix) as entries:
            for entry in (entry for entry in entries if entry.inode() in shared):
                facts = entry.stat(follow_symlinks=False)
                names.setdefault((facts.st_dev, facts.st_ino), []).append(Path(entry))
    for paths in names.values():
        if any(place in hidden for path in paths for place in (path, *path.parents)):
            yield from paths


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths, key=lambda path: f"{path}/"):
        if not (kept and holds(kept[-1], path)) and os.access(path, os.F_OK):
            kept.append(path)
    return kept


def _few_enough(root: Path, paths: list[Path]) -> tuple[Path, ...]:
    """Past the limit, hide whole folders instead, starting with those that hold the most."""
    while (excess := len(paths) - MOST_PATHS) > 0:
        counts = Counter(path.parent for path in paths if holds(root, path.parent) and path.parent != root)
        if not counts:
            raise CannotRun(
                f"Policy hides over {MOST_PATHS} paths at the top of the workspace, more than the sandbox can cover. "
                "The person must move them into a folder, or narrow the rule."
            )
        for parent, count in sorted(counts.items(), key=lambda item: (-item[1], -len(item[0].parts))):
            paths.append(parent)
            if (excess := excess - count + 1) <= 0:
                break
        paths = _outermost(paths)
    return tuple(paths)
