"""The text that teaches a model the language, the tools and this machine."""

from pathlib import Path

from django.template.loader import render_to_string

from conductor.fields import storable
from instructions.language import fence
from instructions.masking import mask
from instructions.sandbox.probe import probe, shell
from instructions.targets.base import Reach
from instructions.tools.describe import brief_tools
from instructions.tools.files import read_text_if_present
from instructions.tools.status import system_name
from instructions.workspaces.guarded import folder_of

# With the rest of the primer, this stays within what every site takes as typed text.
AGENTS_CHARACTERS = 4000
# Not in the template, where git would take these lines for the markers of a conflict.
EDIT_EXAMPLE = '<<<<<<< SEARCH\nprint("hello")\n=======\nprint("hello, world")\n>>>>>>> REPLACE'


def write_primer(reach: Reach) -> str:
    agents = read_text_if_present(folder_of(reach.workspace), "AGENTS.md", AGENTS_CHARACTERS)
    context = {
        "edit_example": EDIT_EXAMPLE,
        "tools": brief_tools(),
        "system": system_name(),
        "shell": Path(shell()).name,
        "workspace": reach.workspace.path,
        "mode": reach.mode,
        "sandboxed": probe().available,
        "agents": agents and fence(storable(mask(agents))),
    }
    return render_to_string("model/primer.txt", context).strip()
