"""What the primer may look at. Nobody is asked while it is written, so a rule that would ask counts as a refusal."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from conductor.masking.results import mask
from conductor.system import folders
from conductor.text.encodings import NotText, detect_encoding, printable
from instructions.policy.actions import Action
from instructions.policy.judging import withholds
from instructions.policy.rule_matching import examine, restricts
from instructions.policy.rules import EXEC, Effect, Rule
from instructions.workspaces.descriptors import open_file, open_folder
from instructions.workspaces.folder import Folder, PathRefused

READ_BYTES = 256 * 1024


class Unreadable(Exception):
    """Its message is the cause, as a clause."""


@dataclass(frozen=True)
class Access:
    folder: Folder
    rules: Sequence[Rule]

    def may_name(self, path: str) -> bool:
        listing = Action("conductor", "files/list", changes=False, lists=(path,))
        return not (self.folder.hides(path) or withholds(path, self.rules) or self._is_restricted(listing))

    def may_run(self, command: str) -> bool:
        return not self._is_restricted(Action("conductor", EXEC, changes=False, command=command))

    def listing(self, path: str) -> list[str]:
        """Every name in a folder, whatever the rules say. Ask `may_name` before showing one."""
        with suppress(OSError), open_folder(self.folder.root, self.folder.root / path) as descriptor:
            return folders.names(descriptor)
        return []

    def read(self, path: str) -> str:
        """The masked start of a text file, with each line where `files/read` has it."""
        if any(withholds(spelling, self.rules) for spelling in self.folder.spellings(path)):
            raise Unreadable("the read rules keep it back")
        try:
            with open_file(self.folder.root, self.folder.resolve(path)) as file:
                data = file.read(READ_BYTES)
            text = detect_encoding(data, whole=len(data) < READ_BYTES).show(data)
        except PathRefused:
            raise Unreadable("it is a link to a place that tools cannot reach") from None
        except NotText:
            raise Unreadable("it holds binary data, not text") from None
        except OSError as error:
            raise Unreadable(str(error.strerror).lower()) from None
        return mask(printable(re.sub(r"\r+\n|\r", "\n", text))).rstrip()

    def _is_restricted(self, action: Action) -> bool:
        if not (restricting := [rule for rule in self.rules if rule.effect != Effect.ALLOW]):
            return False
        footprint = examine(action, str(self.folder.root))
        return any(restricts(rule, footprint) for rule in restricting)
