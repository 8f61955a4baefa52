"""A round's envelope: the text that is typed into the chat to put its task."""

from bridge.browsers.budgets import LONG_TURNS, budget_of
from bridge.browsers.platforms import connected_for
from bridge.browsers.sites import site_of
from bridge.deliveries.alterations import note_for_the_model, untold
from bridge.rounds.models import Round
from instructions.artifacts import storing
from instructions.artifacts.paging import typed_length
from instructions.pipeline.stages.reply import MARKER_ROOM, for_model

DONE = "CONDUCTOR_DONE"
"""The last line of the answer that ends a cycle."""


def compose(round: Round, primer: str) -> str:
    """Return the text to type. If it is too long, one file takes the bundle, the whole request, or the primer too."""
    note = note_for_the_model(untold(round.conversation_id))
    # A file costs no more messages than typed text does, so a task is never typed at a length that may be cut.
    # Sites ration uploads too, though, and most asks with files would spend one. So a bundle has the whole budget.
    platform = round.conversation.platform
    budget = budget_of(site_of(platform), long_turns=bool(round.bundle) and _checks_long_turns(platform))
    room = min(budget.characters, budget.learned_characters or budget.characters) - MARKER_ROOM - len(note)
    request = for_model("request", round=round, cycle=round.cycle, done=DONE)
    whole = for_model("envelope", round=round, primer=primer, request=request)
    if typed_length(whole) <= room:
        return whole
    if round.bundle:
        name = f"bundle-{round.key.hex[:8]}.txt"
        short = for_model("request", round=round, cycle=round.cycle, done=DONE, bundle_file=name)
        if typed_length(typed := for_model("envelope", round=round, primer=primer, request=short)) <= room:
            _attach(round, name, round.bundle)
            return typed
    name = f"task-{round.key.hex[:8]}.txt"
    typed = for_model("envelope", round=round, primer=primer, file=name)
    if typed_length(typed) > room:
        typed, request = for_model("envelope", round=round, file=name), whole
    _attach(round, name, request)
    return typed


def as_file(round: Round, envelope: str) -> str:
    """Attach an envelope that the site did not take whole, and return the few words to type in its place."""
    name = f"request-{round.key.hex[:8]}.txt"
    _attach(round, name, envelope)
    return for_model("envelope", round=round, file=name)


def _checks_long_turns(platform: str) -> bool:
    browsers = connected_for(platform)
    return bool(browsers) and all(LONG_TURNS in browser.features for browser in browsers)


def _attach(round: Round, name: str, text: str) -> None:
    file = storing.store(name, storing.TEXT, text.encode(), conversation_id=round.conversation_id)
    round.attachments = [*round.attachments, file]
