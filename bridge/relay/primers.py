"""The primer for a chat in a browser, sized for its site."""

from bridge.browsers import budgets
from bridge.browsers.connections import connected
from bridge.browsers.models import Browser
from bridge.browsers.sites import site_of
from bridge.handover.earlier_work import earlier_work
from bridge.handover.history import has_worked
from bridge.handover.models import Handover
from conductor.errors import Conflict
from instructions.conversations.models import Binding
from instructions.targets.base import Reach
from instructions.targets.primer import Primer, spare_room, write_primer

EARLIER_WORK_SHARE = 3 / 4
"""Of the room that the language and the tools leave. The project has the rest, within its own share."""
EARLIER_WORK_CHARACTERS = 12_000
"""As for the project: the person has to send a primer again if the site refuses or cuts it."""


def primer_for(binding: Binding) -> Primer:
    """A chat that took over from another is also told of the earlier work, until it has done some of its own."""
    chat = binding.conversation
    takes_over = Handover.objects.filter(successor=chat).exists() and not has_worked(chat.pk)
    return _write(binding, chat.platform, takes_over=takes_over)


def handover_primer(binding: Binding, platform: str) -> Primer:
    """What a new chat on this site would be told, if it took over from this one now."""
    return _write(binding, platform, takes_over=True)


def _write(binding: Binding, platform: str, *, takes_over: bool) -> Primer:
    if binding.workspace is None:
        raise Conflict("no_workspace", "This chat has no workspace, so there are no tools to teach it.")
    reach, budget = Reach(binding.workspace, binding), _budget(binding, platform)
    if not takes_over:
        return write_primer(reach, budget)
    room = min(int(spare_room(reach, budget) * EARLIER_WORK_SHARE), EARLIER_WORK_CHARACTERS)
    return write_primer(reach, budget, earlier_work=earlier_work(binding, room))


def _budget(binding: Binding, platform: str) -> int:
    """A new chat has no browser yet, so it gets what every connected one would take."""
    browsers = Browser.objects.filter(presence__conversation=binding.conversation_id) or connected()
    long_turns = bool(browsers) and all(budgets.LONG_TURNS in browser.features for browser in browsers)
    return budgets.budget_of(site_of(platform), long_turns=long_turns).characters
