"""A worker joins the cluster as a node."""

import re
import socket
from collections.abc import Iterable, Sequence
from pathlib import Path

from django.conf import settings
from django.db.models.functions import Now

from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Conflict, Invalid
from conductor.hooks import Hook
from conductor.installation import install
from conductor.journal import writer as journal
from conductor.runtime import processes
from conductor.runtime.models import Process
from conductor.runtime.tasks import SERVER_NODE
from instructions.nodes.models import Node
from instructions.workspaces.adding import add_workspace

NAME = re.compile("[a-z][a-z0-9_-]{0,39}")
# The names of other targets, and the prefixes of mcp.NAME and pool.NAME.
RESERVED = (SERVER_NODE, "mcp", "pool")

other_targets: Hook[[], Iterable[str]] = Hook()
"""Each gives the names of the targets that a higher app may add, which no new node can take."""


def check_names(name: str, pools: Sequence[str]) -> None:
    for option, value in (("--node", name), *(("--pool", pool) for pool in pools)):
        if not NAME.fullmatch(value):
            rule = "up to 40 lower-case letters, digits, - and _, starting with a letter"
            raise Invalid("bad_name", f"{option} {value!r} cannot be a target's name. Use {rule}.")


def _check_free(name: str) -> None:
    reserved = [*RESERVED, *(other for names in other_targets() for other in names)]
    if name in reserved:
        raise Invalid("bad_name", f"The name {name} is reserved. Pick one that is none of: {', '.join(reserved)}.")


@atomic
def join(name: str, folder: Path, mode: str | None, pools: Sequence[str], *, actor: str) -> Node:
    """Make this process a worker of the node. Several may share a name, if they share its folder too."""
    lock_name("node", name)
    node = Node.objects.select_related("workspace").filter(name=name).first() or Node(name=name)
    if name in RESERVED or not node.pk:  # A node that is older than a site of its name keeps the name.
        _check_free(name)
    for other in processes.alive().filter(node=name):
        same_machine = other.host == socket.gethostname() or other.data_folder == install.data_folder_id()
        if node.pk and not (same_machine and node.workspace.path == str(folder)):
            seconds = settings.HEARTBEAT_SECONDS * processes.MISSED_BEATS
            raise Conflict(
                "name_taken",
                f"A live worker, {other}, has that name with the folder {node.workspace.path}. Pick another name, "
                f"or stop that worker. One that was killed holds its name for {seconds} s.",
            )
    node.workspace = add_workspace(folder, mode, actor=actor, node=name)
    node.pools, node.seen_at = sorted(set(pools)), Now()
    node.save()
    processes.register(name)
    journal.record("node.joined", node, actor=actor, pools=len(node.pools))
    return node


def note_last_beats(process_ids: list[int]) -> None:
    """Before dead processes' rows are deleted, note on their nodes when they were last seen."""
    for name, beat_at in Process.objects.filter(pk__in=process_ids).order_by("node").values_list("node", "beat_at"):
        Node.objects.filter(name=name, seen_at__lt=beat_at).update(seen_at=beat_at)
