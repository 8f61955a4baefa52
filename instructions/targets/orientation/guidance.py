"""The instructions that a project keeps for models."""

from dataclasses import dataclass

from instructions.targets.orientation.access import Access, Unreadable

FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


@dataclass(frozen=True)
class Guidance:
    name: str
    text: str = ""
    problem: str = ""
    """Why there is no text."""


def find_guidance(access: Access) -> list[Guidance]:
    """The first of the files that says something, after any that cannot be read. Names match in any case."""
    found: list[Guidance] = []
    names = sorted(access.listing("."))
    for name in (name for wanted in FILES for name in names if name.lower() == wanted.lower()):
        try:
            if text := access.read(name):
                return [*found, Guidance(name, text)]
        except Unreadable as error:
            found.append(Guidance(name, problem=str(error)))
    return found
