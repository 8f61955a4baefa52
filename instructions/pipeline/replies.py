"""The one reply that a message gets, within the length that its site takes."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string

from instructions.artifacts import storing
from instructions.artifacts.paging import NOTE_ROOM, excerpt, typed_length
from instructions.artifacts.storing import Manifest
from instructions.language import fence
from instructions.masking import mask
from instructions.pipeline.models import Instruction, Message

MARKER_ROOM = 40
"""Left free for the marker that a delivery puts in front."""
FRAME_ROOM = 1000
"""What a reply to one step spends around its result, at most."""
FENCE_ROOM = 16
ATTACH_FACTOR = 4
MOST_ATTACHED = 5
"""Sites ration uploads, so only the longest results of a message become files."""
SUMMARY_CHARACTERS = 80


@dataclass(frozen=True)
class Reply:
    text: str
    attachments: tuple[Manifest, ...] = ()


def summarize(step: Instruction) -> str:
    """The step in one short line, by its most telling parameter."""
    values = [step.params[name] for name in ("command", "path", "pattern") if name in step.params]
    value = next(iter(values), None) or (json.dumps(step.params, ensure_ascii=False) if step.params else "")
    line = " ".join(mask(str(value)[:4096]).split())
    return line if len(line) <= SUMMARY_CHARACTERS else f"{line[: SUMMARY_CHARACTERS - 1]}…"


def compose_rejection(message: Message) -> str:
    taken = Instruction.objects.filter(message__in=message.same_answer().exclude(state=Message.State.REJECTED))
    return _finish(message, mask(_render("rejection", errors=message.errors, taken=taken.only("block_index"))))


def compose_results(message: Message, steps: Sequence[Instruction], *, attach: bool) -> Reply:
    """Type what fits. The rest can be paged and, with `attach`, is also sent as files when there is much of it."""
    files = [manifest for step in steps for manifest in step.attachments]
    texts = {step: step.result for step in steps}
    lengths = {step: max(step.result_characters, typed_length(step.result)) for step in steps}
    total = sum(lengths.values())

    def render(texts: Mapping[Instruction, str]) -> str:
        views = [
            {"step": step, "summary": summarize(step), "text": text and fence(text)} for step, text in texts.items()
        ]
        return _render("results", steps=views, **{"attached" if attach else "unsent": files})

    if total > _room(message) or typed_length(body := render(texts)) > _room(message):
        if attach and sum(step.result_characters for step in steps) > message.typed_characters * ATTACH_FACTOR:
            longest = sorted(steps, key=lambda step: -lengths[step])[:MOST_ATTACHED]
            files += [_keep_whole(message, step) for step in longest if lengths[step] * len(steps) >= total / 2]
        frame = typed_length(render(dict.fromkeys(steps, ""))) + FENCE_ROOM * len(steps)
        share = _fair_share(list(lengths.values()), _room(message) - frame)
        for step in steps:
            if lengths[step] > share:
                texts[step] = excerpt(step.result, step.result_characters, share, _keep_whole(message, step)["key"])
        body = render(texts)
    return Reply(_finish(message, body), tuple(files) if attach else ())


def store_output(step: Instruction, conversation_id: int, text: str) -> Manifest:
    name = f"result-{step.message_id}-{step.block_index}.txt"
    return storing.store(name, storing.TEXT, text.encode(), conversation_id=conversation_id, message_id=step.message_id)


def _keep_whole(message: Message, step: Instruction) -> Manifest:
    if step.output is None:
        step.output = store_output(step, message.conversation_id, step.result)
        step.save(update_fields=["output"])
    output: Manifest = step.output
    return output


def _fair_share(lengths: list[int], room: int) -> int:
    """The most that one result may take, when short ones leave what they do not need to the long ones."""
    for index, length in enumerate(ordered := sorted(lengths)):
        if length > (share := room // (len(ordered) - index)):
            return max(share, NOTE_ROOM)
        room -= length
    return max(lengths)


def _finish(message: Message, body: str) -> str:
    """Add the reminder. A body that is still too long, as 64 results or errors may be, is paged as a whole."""
    if typed_length(body) > _room(message):
        place = {"conversation_id": message.conversation_id, "message_id": message.pk}
        whole = storing.store(f"reply-{message.pk}.txt", storing.TEXT, body.encode(), **place)
        body = excerpt(body, len(body), _room(message), whole["key"])
    return f"{body}\n\n{_reminder()}"


def _room(message: Message) -> int:
    return message.typed_characters - MARKER_ROOM - len(_reminder())


@functools.cache
def _reminder() -> str:
    return _render("reminder")


def _render(name: str, **context: Any) -> str:
    return render_to_string(f"model/{name}.txt", context).strip()
