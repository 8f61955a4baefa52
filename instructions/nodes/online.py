"""Which nodes there are, and which of them are online."""

from collections.abc import Iterable

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet

from conductor.errors import Invalid
from conductor.runtime import processes
from conductor.runtime.models import Process
from instructions.nodes.models import Node


def survey() -> list[tuple[Node, bool]]:
    """Every node, and whether it is online. Only a cluster has any."""
    if not settings.CLUSTER:
        return []
    online = Exists(processes.alive().filter(node=OuterRef("name")))
    nodes = Node.objects.select_related("workspace").annotate(online=online).order_by("name")
    return [(node, node.online) for node in nodes]


def gone() -> QuerySet[Node]:
    """The nodes that have had no process for longer than a restart takes."""
    return Node.objects.filter(
        ~Exists(Process.objects.filter(node=OuterRef("name"))), seen_at__lt=processes.beats_ago()
    )


def check_targets(names: Iterable[str]) -> list[str]:
    """Return the names as a binding stores them, or raise Invalid for one that names no node or pool."""
    wanted = sorted({name.removeprefix("@").lower() for name in names})
    known = sorted({target for node, _ in survey() for target in node.targets})
    for name in wanted:
        if name not in known:
            advice = f"Known: {', '.join(known) or 'none'}. `conductor worker` adds one to a cluster."
            raise Invalid("unknown_node", f"There is no node or pool named {name}. {advice}")
    return wanted
