"""The UI port on standard error, with dialogs only when that is a terminal."""

import re
import sys
from collections.abc import Sequence

from bridge.hosts.ports import UI, Wanted
from conductor.system import terminal
from conductor.text.visible import make_visible

CONTROL = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return CONTROL.sub(lambda control: make_visible(control[0]), text)


class Terminal(UI):
    def notify(self, message: str) -> None:
        print(harmless(message), file=sys.stderr, flush=True)

    def status(self, text: str | None) -> None:
        if text:
            self.notify(text)

    def select(self, question: str, options: Sequence[str], wanted: Wanted) -> int | None:
        numbers = [str(number) for number in range(1, len(options) + 1)]
        prompt = "\n".join([question, *map("  {}. {}".format, numbers, options), "Which number?"])
        while (answer := self.input(prompt, wanted)) is not None:
            if answer in numbers:
                return numbers.index(answer)
            prompt = f"Type a number from 1 to {len(options)}:"
        return None

    def input(self, question: str, wanted: Wanted) -> str | None:
        return terminal.ask(harmless(question), wanted)
