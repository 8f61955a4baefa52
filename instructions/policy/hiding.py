"""What policy keeps from a command. The sandbox enforces it, so it holds however the command names a path."""

from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase

from instructions.policy import globs
from instructions.policy.secret_files import is_likely_secret

_ANY_NAME = "\x01any\x01name\x01"


class Secrecy(IntEnum):
    OPEN = 0
    LIKELY_SECRET = 1
    ASKED = 2
    DENIED = 3


@dataclass(frozen=True)
class Hiding:
    """Paths are relative to the workspace."""

    denied: tuple[str, ...] = ()
    """Like `asked`, the globs of the rules about reading."""
    asked: tuple[str, ...] = ()
    likely_secrets: bool = False
    approved: tuple[str, ...] = ()
    """The paths, or shell globs, that the command names and may read, with all below them. No denied path opens."""

    def secrecy(self, path: str, *, is_folder: bool) -> Secrecy:
        """Leaves `approved` aside. A folder counts as hidden if anything put in it would be."""
        spellings = (path, f"{path}/{_ANY_NAME}") if is_folder else (path,)
        for level, patterns in ((Secrecy.DENIED, self.denied), (Secrecy.ASKED, self.asked)):
            if any(globs.resembles(pattern, one) for pattern in patterns for one in spellings):
                return level
        secret = self.likely_secrets and not is_folder and is_likely_secret(path)
        return Secrecy.LIKELY_SECRET if secret else Secrecy.OPEN

    def may_reach_into(self, folder: str, *, spelled: str = "") -> bool:
        """Whether a rule's glob could match something below this folder. Only those that hold `spelled` count."""
        return any(spelled in pattern and _may_reach(pattern, folder) for pattern in self.denied + self.asked)

    def approves(self, path: str) -> bool:
        return any(_agree(named, path) and named.count("/") <= path.count("/") for named in self.approved)

    def approves_part_of(self, folder: str) -> bool:
        return any(_agree(named, folder) for named in self.approved)


def _may_reach(pattern: str, folder: str) -> bool:
    if "/" not in pattern.rstrip("/"):  # as in .gitignore, it matches at any depth
        return True
    fixed = pattern.removeprefix("./").strip("/").lower().partition("**")[0].rstrip("/")
    return not fixed or not fixed.isascii() or "\\" in fixed or _agree(fixed + "*" * ("**" in pattern), folder.lower())


def _agree(glob: str, path: str) -> bool:
    """Whether the two match for as many names as both have."""
    pairs = zip(glob.split("/"), path.split("/"), strict=False)
    return all(name == wanted or fnmatchcase(name, wanted) for wanted, name in pairs)
