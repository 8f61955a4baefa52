"""The last steps of an earlier chat. The results that its model never acted on get the room first."""

from collections.abc import Iterator

from bridge.handover.history import History
from conductor.masking.results import mask
from instructions.artifacts.paging import NOTE_ROOM, head_within, paging_call, typed_length
from instructions.language import fence
from instructions.pipeline.errors import StepError
from instructions.pipeline.fitting import Part, fit, part_of
from instructions.pipeline.models import UNSTARTED, Instruction
from instructions.pipeline.stages.reply import summarize
from instructions.targets.orientation.sections import Section, length_of

ANSWERED_STEPS = 10
ANSWERED_CHARACTERS = 1000
"""Of a result that the earlier model has already acted on."""
ANSWERED_SHARE = 0.2
"""Of the room, which the unanswered results leave for the others."""
LINE_CHARACTERS = 400
LEAST_CHARACTERS = 100
CUT = "\n[…]\n"


def last_results(history: History, room: int) -> Iterator[Section]:
    unanswered = list(_unanswered(history, int(room * (1 - ANSWERED_SHARE))))
    yield from _answered(history, room - length_of(unanswered))
    yield from unanswered


def fenced_ends(text: str, room: int) -> str:
    """The text in a fence or, if that is too long, its head and tail. Empty if there is no room for a useful part."""
    if typed_length(whole := fence(text)) <= room:
        return whole
    half = (room - (len(whole) - len(text)) - len(CUT) - 1) // 2
    if 2 * half < LEAST_CHARACTERS:
        return ""
    return fence(head_within(text, half) + CUT + head_within(text[-half:][::-1], half)[::-1])


def _unanswered(history: History, room: int) -> Iterator[Section]:
    heading = "Its last blocks, whose results it never acted on:"
    messages = history.messages.filter(pk__in=history.unanswered).defer("raw_text", "reply").order_by("pk")
    entries: list[tuple[str, Instruction | None]] = []
    for message in messages:
        entries += [(_line(f"A message was rejected whole. {error['message']}"), None) for error in message.errors[:3]]
        entries += [(_outcome(step), step) for step in message.steps.all() if not message.errors]

    more = f"\nAnd {len(entries):,} more."
    room -= len(heading) + len(more)
    lines: list[str] = []
    parts: dict[int, Part] = {}
    for line, step in entries:
        # Beside its line, a result needs room for the call that reads on in it.
        if (needed := typed_length(line) + 1 + (NOTE_ROOM if step and step.result else 0)) > room:
            break
        room -= needed
        if step and step.result:
            parts[len(lines)] = part_of(step)
        lines.append(line)
    if not lines:
        return
    if parts:
        fit(list(parts.values()), room)
    room += NOTE_ROOM * len(parts)
    for number, part in parts.items():
        if typed_length(result := _result(part)) <= room:
            room -= typed_length(result)
            lines[number] += result
    if left := len(entries) - len(lines):
        lines.append(f"And {left:,} more.")
    yield Section("\n".join([heading, *lines]), "the reply that the earlier chat never acted on")


def _result(part: Part) -> str:
    shown = f"\n{fence(part.shown)}" if part.shown else ""
    return f"{shown}\n[Read on with: {paging_call(*part.place(len(part.shown)))}]" if part.goes_on else shown


def _answered(history: History, room: int) -> Iterator[Section]:
    """The newest get room first. Only a log is worth showing in part, and a dropped reply stays unsent."""
    heading = "Its earlier blocks, oldest first:"
    room -= len(heading)
    steps = Instruction.objects.filter(message__in=history.messages.exclude(pk__in=history.unanswered))
    texts: dict[Instruction, str] = {}
    for step in steps.order_by("-message_id", "-block_index")[:ANSWERED_STEPS]:
        if typed_length(line := _outcome(step)) + 1 > room:
            break
        room -= typed_length(line) + 1
        texts[step] = line
    dropped = set(history.dropped.filter(pk__in=[step.message_id for step in texts]).values_list("pk", flat=True))
    for step in texts:
        if not step.result or step.message_id in dropped:
            continue
        shown = fenced_ends(step.result, min(room - 1, ANSWERED_CHARACTERS))
        if shown and (step.uses.runs or shown == fence(step.result)):
            room -= typed_length(shown) + 1
            texts[step] += f"\n{shown}"
    if texts:
        yield Section("\n".join([heading, *reversed(texts.values())]), "the earlier chat's last steps and results")


def _outcome(step: Instruction) -> str:
    name = f"{step} ({summary})" if (summary := summarize(step)) else str(step)
    # The handover itself ends the steps that wait, so the primer reads the same before it and after.
    if step.state in UNSTARTED or step.error_code == StepError.DISCONNECTED.name:
        return _line(f"{name}: it never ran.")
    return _line(f"{name}: {step.state}{f'. {step.error_text}' if step.error_text else ''}")


def _line(text: str) -> str:
    text = " ".join(mask(text).split())
    return f"- {text}" if typed_length(text) <= LINE_CHARACTERS else f"- {head_within(text, LINE_CHARACTERS)}…"
