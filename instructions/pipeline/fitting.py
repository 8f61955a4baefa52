"""Sharing a reply's room among results that do not all fit.

Whole results go first, in the order asked. Of the others, a log keeps its head and tail. Any other is cut at a line
and only at its end, so that the model can read on from there.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import cast

from pydantic import ValidationError

from instructions.artifacts.paging import LOG_CHARACTERS, NOTE_ROOM, excerpt, lines_within, page_within, typed_length
from instructions.artifacts.storing import TEXT, Manifest
from instructions.language import fence
from instructions.pipeline.models import Instruction
from instructions.pipeline.stored_output import keep
from instructions.tools.artifacts import READ_ARTIFACT, ReadArtifactParams, artifact_text
from instructions.tools.base import ToolError

HELD_CHARACTERS = 2**20
"""How much of one result is held in memory. A message may have 64, of 16 MiB each."""
NOISY_CHARACTERS = 2 * LOG_CHARACTERS
"""A longer log is cut even if it would fit. Cutting a shorter one saves too little context to risk a turn for it."""
_PRINTS_SOURCE = re.compile(
    r"(?!.*\.(?:log|out|err|txt)\b)(?:cd \S+ && )?(?:(?:cat|nl|sed) .*\.\w+|git (?:diff|show)\b.*)\s*"
)
"""Models often read with `cat app.py`. Its output is cut like the file, unless the name may be a log's."""


@dataclass(eq=False)
class Part:
    """One step's result, and how much of it the reply shows."""

    step: Instruction
    text: str
    characters: int
    """The length of the whole, of which `text` may be only the start or, for a log, the two ends."""
    source: tuple[str, int] | None = None
    """The artifact and the offset that `text` comes from."""
    shown: str = ""

    @property
    def is_log(self) -> bool:
        return _is_log(self.step)

    @property
    def is_cut(self) -> bool:
        return self.shown != self.text or len(self.text) < self.characters

    @property
    def goes_on(self) -> bool:
        return self.is_cut and not self.is_log

    @property
    def characters_left(self) -> int:
        return self.characters - len(self.shown)

    def place(self, offset: int) -> tuple[str, int]:
        """Where artifacts/read finds the text from this offset on."""
        key, start = self.source or (keep_whole(self.step)["key"], 0)
        return key, start + offset


def _is_log(step: Instruction) -> bool:
    if step.looks and _PRINTS_SOURCE.fullmatch(str(step.uses.telling_value(step.params))):
        return False
    return bool(step.uses.runs) or step.tool.startswith("jobs/")


def is_noisy(step: Instruction) -> bool:
    """What a command that only looks has printed, such as a search, was asked for in full."""
    return step.result_characters > NOISY_CHARACTERS and _is_log(step) and not (step.uses.runs and step.looks)


def store_output(step: Instruction, text: str) -> Manifest:
    name = f"result-{step.message_id}-{step.block_index}.txt"
    return keep(name, TEXT, text.encode(), conversation_id=step.message.conversation_id, message_id=step.message_id)


def keep_whole(step: Instruction) -> Manifest:
    if step.output is None:
        step.output = store_output(step, step.result)
        step.save(update_fields=["output"])
    return cast(Manifest, step.output)


def part_of(step: Instruction) -> Part:
    """A page of an artifact stands for all that is left of it, so that cutting the page loses nothing."""
    part = Part(step, step.result, max(step.result_characters, len(step.result)))
    with suppress(ToolError, ValidationError):
        if step.tool == READ_ARTIFACT and step.state == Instruction.State.SUCCEEDED:
            page = ReadArtifactParams.model_validate(step.params)
            return _from_artifact(step, page.id, page.offset)
        if step.output and len(part.text) < part.characters and not part.is_log:
            return _from_artifact(step, step.output["key"], 0)
    return part


def _from_artifact(step: Instruction, key: str, offset: int) -> Part:
    message = step.message
    text = artifact_text(key, message.conversation_id, step.workspace_id, over_mcp=message.over_mcp)[offset:]
    return Part(step, page_within(text, HELD_CHARACTERS), len(text), (key, offset))


def fit(parts: Sequence[Part], room: int) -> None:
    """Set what each part shows, so that all of it, with its fences, takes at most `room`."""
    # A third of the room is set aside, so that a long file cannot crowd out the test run that follows it.
    floor = min(max(room, 0) // (3 * len(parts)), LOG_CHARACTERS)
    sizes = {part: _fenced_length(part.text) if len(part.text) == part.characters else room + 1 for part in parts}
    shares = {part: min(sizes[part], floor) if part.is_log or sizes[part] <= floor else 0 for part in parts}
    spare = room - sum(shares.values())
    for part in parts:
        if not part.text or (sizes[part] <= shares[part] + spare and not is_noisy(part.step)):
            spare -= sizes[part] - shares[part]
            part.shown = part.text

    logs = [part for part in parts if part.is_cut and part.is_log]
    first = next((part for part in parts if part.goes_on), None)
    for number, log in enumerate(logs):
        share = min(shares[log] + spare // (len(logs) - number + bool(first)), LOG_CHARACTERS)
        key = keep_whole(log.step)["key"]
        ends = partial(excerpt, log.text, log.characters, key=key, over_mcp=log.step.message.over_mcp)
        log.shown = _within_fence(ends, max(share, NOTE_ROOM))
        spare -= _fenced_length(log.shown) - shares[log]
    if first:
        # A line is split only when it has most of the reply to itself, and still does not fit.
        first.shown = _within_fence(partial(page_within if 2 * spare > room else lines_within, first.text), spare)


def _within_fence(cut: Callable[[int], str], room: int) -> str:
    """A fence is longer than any run of backticks inside it, so its length is known only after the cut."""
    size = max(room, 0)
    while (excess := _fenced_length(text := cut(size)) - room) > 0 and size:
        size -= min(excess, size // 2 + 1)
    return text


def _fenced_length(text: str) -> int:
    return typed_length(fence(text)) + 1 if text else 0
