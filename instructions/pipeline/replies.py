"""The one reply that a message gets, within the length that its site takes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string

from instructions.artifacts import storing
from instructions.artifacts.storing import Manifest
from instructions.language import fence
from instructions.masking import mask
from instructions.pipeline.models import Instruction, Message
from instructions.tools.artifacts import paging_call

MARKER_ROOM = 40
"""Left free for the marker that a delivery puts in front."""
FRAME_ROOM = 1000
"""What a reply to one step spends around its result, at most."""
NOTE_ROOM = 200
"""What the note in the middle of a cut result takes, at most."""
ATTACH_FACTOR = 4
MOST_ATTACHED = 5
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
    return _finish(message, mask(_render("rejection", errors=message.errors)))


def compose_results(message: Message, steps: Sequence[Instruction], *, attach: bool) -> Reply:
    """Type what fits. The rest can be paged and, with `attach`, is also sent as files when there is much of it."""
    limit = message.typed_characters
    total = sum(step.result_characters for step in steps)
    attach_outputs = attach and total > limit * ATTACH_FACTOR
    files = [manifest for step in steps for manifest in step.attachments]
    views = [
        {"step": step, "summary": summarize(step), "text": fence(step.result) * bool(step.result)} for step in steps
    ]
    context = {"steps": views, "attached": files * attach, "unsent": files * (not attach)}

    if total > limit or _length(body := _render("results", **context)) > _room(message):
        bare = _render("results", **context | {"steps": [view | {"text": ""} for view in views]})
        room = _room(message) - _length(bare) - 16 * len(steps) - 200 * attach_outputs * min(len(steps), MOST_ATTACHED)
        share = _fair_share([step.result_characters for step in steps], room)
        cut = [(step, view) for step, view in zip(steps, views, strict=True) if step.result_characters > share]
        for step, view in cut:
            output = _keep_whole(message, step)
            view["text"] = fence(excerpt(step.result, step.result_characters, share, output["key"]))
        if attach_outputs:
            longest = sorted((step for step, _ in cut), key=lambda step: -step.result_characters)[:MOST_ATTACHED]
            files += [_keep_whole(message, step) for step in longest]
            context["attached"] = files
        body = _render("results", **context)
    return Reply(_finish(message, body), tuple(files * attach))


def excerpt(text: str, whole_characters: int, room: int, key: str) -> str:
    """The head and tail of a text, around the call that reads the rest. `text` may itself be a wider excerpt."""
    half = max(room - NOTE_ROOM, 0) // 2
    head, tail = text[:half], text[len(text) - half :]
    while _length(head) + _length(tail) > 2 * half:
        head, tail = head[: len(head) * 9 // 10], tail[len(tail) // 10 + 1 :]
    left_out = whole_characters - len(head) - len(tail)
    note = (
        f"[… {left_out:,} of {whole_characters:,} characters left out. Read on with: {paging_call(key, len(head))} …]"
    )
    return f"{head}\n{note}\n{tail}"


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
    if _length(body) > _room(message):
        place = {"conversation_id": message.conversation_id, "message_id": message.pk}
        whole = storing.store(f"reply-{message.pk}.txt", storing.TEXT, body.encode(), **place)
        body = excerpt(body, len(body), _room(message), whole["key"])
    return f"{body}\n\n{_render('reminder')}"


def _room(message: Message) -> int:
    return message.typed_characters - MARKER_ROOM - len(_render("reminder"))


def _length(text: str) -> int:
    """As a site counts, in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


def _render(name: str, **context: Any) -> str:
    return render_to_string(f"model/{name}.txt", context).strip()
