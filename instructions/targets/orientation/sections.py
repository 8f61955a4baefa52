"""The primer's sections about the project, each within its part of the room."""

from collections.abc import Iterator
from dataclasses import dataclass

from conductor.db.fields import storable
from conductor.masking.results import mask
from instructions.artifacts.paging import head_within, typed_length
from instructions.language import fence
from instructions.targets.orientation.access import Access
from instructions.targets.orientation.file_map import map_of
from instructions.targets.orientation.git_state import git_state
from instructions.targets.orientation.guidance import Guidance, find_guidance
from instructions.targets.orientation.runners import likely_test_commands

FRAME_ROOM = 160
"""For a section's heading, its fence and a note that it is cut."""
MAP_CHARACTERS = 4000
"""A longer map would take more of the model's context than it saves."""


@dataclass(frozen=True)
class Section:
    text: str
    summary: str
    """What the person is told that it holds."""


def orient(access: Access, room: int) -> list[Section]:
    """The project's instructions may take two thirds of what git and the tests leave, and the map has the rest."""
    facts = [*_git(access, room // 4), *_tests(access, room // 4)]
    instructions = [*project_instructions(access, (room - length_of(facts)) * 2 // 3)]
    return [*_map(access, room - length_of([*facts, *instructions])), *facts, *instructions]


def project_instructions(access: Access, room: int) -> Iterator[Section]:
    for found in find_guidance(access):
        section = _guidance(found, room)
        if (room := room - length_of([section])) >= 0:
            yield section


def _guidance(found: Guidance, room: int) -> Section:
    name = found.name
    if found.problem:
        return Section(f"{name} is left out: {found.problem}.", f"that {name} is left out: {found.problem}")
    shown = first_lines(found.text, room - FRAME_ROOM)
    text = f"The project's {name} says:\n{fence(storable(shown))}"
    if shown == found.text:
        return Section(text, name)
    if not shown:
        return Section(f"Read the project's {name} first.", f"that there is {name}, which does not fit")
    line = found.text[: len(shown) + 1].count("\n") + 1
    rest = f'[Cut here. With your first reads, send @conductor::files/read::{{"path": "{name}", "start_line": {line}}}]'
    return Section(f"{text}\n{rest}", f"the start of {name}")


def first_lines(text: str, room: int) -> str:
    """As much of a masked text as fits. It ends at a line, unless that would waste half of the room."""
    # A long run of backticks needs a longer fence at each end.
    head = head_within(text, max(room, 0))
    head = head_within(text, max(room - (len(fence(head)) - len(head) - len(fence("x"))) - 1, 0))
    whole_lines = head.rpartition("\n")[0]
    return whole_lines if head != text and len(whole_lines) > len(head) // 2 else head


def length_of(sections: list[Section]) -> int:
    return sum(typed_length(section.text) + 2 for section in sections)


def _map(access: Access, room: int) -> Iterator[Section]:
    room -= FRAME_ROOM
    if shown := first_lines(storable(mask("\n".join(map_of(access, min(room, MAP_CHARACTERS))))), room):
        heading = "The nearest folders, without what git ignores (2K is about 2,000 characters):"
        yield Section(f"{heading}\n{fence(shown)}", "a map of the project's files")


def _git(access: Access, room: int) -> Iterator[Section]:
    state = storable(mask("\n".join(git_state(access))))
    if shown := first_lines(state, room - len("Git:\n```\n\n…\n```\n\n")):
        cut = "" if shown == state else "\n…"
        yield Section(f"Git:\n{fence(shown + cut)}", "the git branch, status and last commits")


def _tests(access: Access, room: int) -> Iterator[Section]:
    if commands := likely_test_commands(access):
        text = f"Its tests seem to be run with {' or '.join(commands)}."
        if len(text) <= room:
            yield Section(text, "how the tests seem to be run")
