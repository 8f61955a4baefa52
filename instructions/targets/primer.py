"""The text that teaches a model the language, the tools, this machine and the project."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.template.loader import render_to_string

from conductor.runtime import processes
from conductor.system import shells
from instructions.artifacts.paging import typed_length
from instructions.policy.stored_rules import rules_for
from instructions.sandbox.probe import BUBBLEWRAP, probe, shell_name
from instructions.sandbox.processes import HAS_TERMINALS
from instructions.targets.base import Reach
from instructions.targets.orientation.access import Access
from instructions.targets.orientation.sections import Section, orient, project_instructions
from instructions.tools.describe import brief_tools
from instructions.tools.status import system_name
from instructions.workspaces.env_files import learn_secrets
from instructions.workspaces.guarded import folder_of

PROJECT_SHARE = 1 / 2
"""The most of a turn's budget that is spent on the project."""
PROJECT_CHARACTERS = 7000
"""A site that cuts the primer cuts the task below it too, and the person then has to send both again."""
TASK_ROOM = 500
"""Left free for what the person writes below."""
# This is kept out of the template, where git would take its lines for the markers of a merge conflict.
EDIT_EXAMPLE = '<<<<<<< SEARCH\nprint("hello")\n=======\nprint("hello, world")\n>>>>>>> REPLACE'


@dataclass(frozen=True)
class Primer:
    text: str
    contents: list[str]
    """What it tells the site besides the language and the tools, for the person who is to send it."""


def write_primer(reach: Reach, budget: int, *, earlier_work: Sequence[Section] = ()) -> Primer:
    """This walks the project and runs git, so keep it out of transactions."""
    room = min(int(budget * PROJECT_SHARE), PROJECT_CHARACTERS, spare_room(reach, budget, earlier_work))
    project = orient(_access(reach), room) if _is_here(reach) else []
    contents = ["the workspace's path", *(section.summary for section in (*project, *earlier_work))]
    return Primer(_render(reach, budget, project, earlier_work), list(filter(None, contents)))


def write_short_primer(reach: Reach) -> str:
    """For a round, which starts inside a transaction and shares its turn with a task. It reads only one file."""
    room = int(settings.TYPED_CHARACTERS * PROJECT_SHARE)
    project = [*project_instructions(_access(reach), room)] if _is_here(reach) else []
    return _render(reach, None, project, ())


def spare_room(reach: Reach, budget: int, earlier_work: Sequence[Section] = ()) -> int:
    """How much of the budget the primer leaves before it says anything about the project."""
    return budget - TASK_ROOM - typed_length(_render(reach, budget, [], earlier_work))


def _access(reach: Reach) -> Access:
    learn_secrets(reach.workspace)
    return Access(folder_of(reach.workspace), rules_for(reach.workspace, reach.binding))


def _is_here(reach: Reach) -> bool:
    """A node's workspace may have a path that is some other folder on this machine."""
    return reach.workspace.node == processes.current_node()


def _render(reach: Reach, budget: int | None, project: Sequence[Section], earlier_work: Sequence[Section]) -> str:
    context = {
        "edit_example": EDIT_EXAMPLE,
        "tools": brief_tools(),
        "budget": budget and f"{budget:,}",
        "system": system_name(),
        "shell": shell_name(),
        "is_posix": shells.is_posix() or not _is_here(reach),
        "workspace": reach.workspace,
        "is_here": _is_here(reach),
        "nodes": reach.binding.nodes if reach.binding else [],
        "mode": reach.mode,
        "has_terminals": HAS_TERMINALS,
        "sandboxed": probe().available,
        "has_proxy": probe().name == BUBBLEWRAP,
        "sections": [*project, *earlier_work],
        "carries_on": bool(earlier_work),
    }
    return render_to_string("model/primer.txt", context).strip()
