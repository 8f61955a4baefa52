"""Stage 6: write the one reply that a message gets, within its budget.

Composing changes no result, so it can be done again for a smaller budget.
"""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string

from conductor.masking.results import mask
from instructions.artifacts.paging import excerpt, paging_call, typed_length
from instructions.artifacts.storing import TEXT, Manifest
from instructions.language import fence
from instructions.pipeline.fitting import Part, fit, is_noisy, keep_whole, part_of
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.stored_output import keep
from instructions.tools.artifacts import READ_ARTIFACT

MARKER_ROOM = 40
"""Left free for the marker that a delivery puts in front."""
FRAME_ROOM = 1000
"""The most characters that a reply to one step needs besides the result."""
CUT_NOTE_ROOM = 60
"""Left free for the note under the one result that is cut at its end."""
ATTACH_FACTOR = 4
MOST_ATTACHED = 5
"""Sites ration uploads, so only the longest results of a message become files."""
SUMMARY_CHARACTERS = 80
_LONGEST_CALL = paging_call("0" * 12, 10**9)


@dataclass(frozen=True)
class Reply:
    text: str
    attachments: tuple[Manifest, ...] = ()
    news: str = ""
    """The start of the text, if that is about something other than this message."""


def summarize(step: Instruction) -> str:
    """The step in one short line, by its most telling parameter."""
    value = step.uses.telling_value(step.params) or (json.dumps(step.params, ensure_ascii=False) if step.params else "")
    line = " ".join(mask((", ".join(map(str, value)) if isinstance(value, list) else str(value))[:4096]).split())
    return line if len(line) <= SUMMARY_CHARACTERS else f"{line[: SUMMARY_CHARACTERS - 1]}…"


def compose_rejection(message: Message, *, reserved: int = 0) -> str:
    taken = Instruction.objects.filter(message__in=message.same_answer().exclude(state=Message.State.REJECTED))
    body = mask(for_model("rejection", errors=message.errors, taken=taken.only("block_index")))
    return _with_reminder(_paged(message, body, _room(message.typed_characters, reserved)))


def compose_results(message: Message, steps: Sequence[Instruction], *, attach: bool, reserved: int = 0) -> Reply:
    """Fit the results into the message's budget, less what is `reserved` for text put in front.

    One call reads on in all that is cut at its end. With `attach`, very long output also goes as files.
    """
    budget = message.typed_characters
    reply = _results(message, steps, budget, _room(budget, reserved), attach=attach)
    return Reply(_with_reminder(reply.text), reply.attachments)


def compose_late_results(message: Message, steps: Sequence[Instruction], *, budget: int, room: int) -> str:
    """Results whose own reply was never sent, for `room` within a later reply of this budget."""
    return _results(message, steps, budget, room, attach=False, late=True).text


def _results(
    message: Message, steps: Sequence[Instruction], budget: int, room: int, *, attach: bool, late: bool = False
) -> Reply:
    files = [manifest for step in steps for manifest in step.attachments]

    def render(parts: Sequence[Part], **more: Any) -> str:
        views = [{"part": part, "summary": summarize(part.step), "text": _fenced(part.shown)} for part in parts]
        return for_model("results", views=views, late=late, **more, **{"attached" if attach else "unsent": files})

    characters = sum(step.result_characters for step in steps)
    if characters <= room and not any(map(is_noisy, steps)):
        body = render([Part(step, step.result, len(step.result), shown=step.result) for step in steps])
        if typed_length(body) <= room:
            return Reply(body, tuple(files) if attach else ())

    for step in steps:
        step.message = message  # spares a query for each
    if attach:
        files += map(keep_whole, _worth_attaching(steps, budget))
    parts = [part_of(step) for step in steps]
    fit(parts, room - typed_length(render(parts, budget=f"{budget:,}", call=_LONGEST_CALL)) - CUT_NOTE_ROOM)
    bites = any(part.is_cut and (characters > room or not is_noisy(part.step)) for part in parts)
    body = render(parts, budget=f"{budget:,}" if bites else "", call=_call_for_the_rest(message, parts))
    return Reply(_paged(message, body, room), tuple(files) if attach else ())


def _worth_attaching(steps: Sequence[Instruction], budget: int) -> list[Instruction]:
    """A file's text is left out: it is read on in the chat, and files/attach is there for an upload."""
    steps = [step for step in steps if not step.uses.reads and step.tool != READ_ARTIFACT]
    total = sum(step.result_characters for step in steps)
    if total <= budget * ATTACH_FACTOR:
        return []
    longest = sorted(steps, key=lambda step: -step.result_characters)[:MOST_ATTACHED]
    return [step for step in longest if step.result_characters * len(steps) >= total / 2]


def _call_for_the_rest(message: Message, parts: Sequence[Part]) -> str:
    left = [part for part in parts if part.goes_on]
    if len(left) <= 1:
        return paging_call(*left[0].place(len(left[0].shown))) if left else ""
    return paging_call(_keep(message, "rest", "".join(map(_rest_of, left))), 0)


def _rest_of(part: Part) -> str:
    step, text = part.step, part.text[len(part.shown) :]
    heading = f"[Block {step.block_index}, {step} ({summarize(step)}){', continued' if part.shown else ''}:]\n"
    ending = "" if text.endswith("\n") else "\n"
    if len(part.text) < part.characters:
        ending += f"[That result goes on: {paging_call(*part.place(len(part.text)))}]\n"
    return heading + text + ending


def _paged(message: Message, body: str, room: int) -> str:
    """A body that is still too long, as 64 results or errors may be, is paged as a whole."""
    return body if typed_length(body) <= room else excerpt(body, len(body), room, _keep(message, "reply", body))


def _with_reminder(body: str) -> str:
    return f"{body}\n\n{_reminder()}"


def _keep(message: Message, name: str, text: str) -> str:
    place = {"conversation_id": message.conversation_id, "message_id": message.pk}
    return keep(f"{name}-{message.pk}.txt", TEXT, text.encode(), **place)["key"]


def _fenced(text: str) -> str:
    return fence(text) if text else ""


def _room(budget: int, reserved: int) -> int:
    return budget - reserved - MARKER_ROOM - len(_reminder())


@functools.cache
def _reminder() -> str:
    return for_model("reminder")


def for_model(name: str, **context: Any) -> str:
    """What a model is told, from the template of this name."""
    return render_to_string(f"model/{name}.txt", context).strip()
