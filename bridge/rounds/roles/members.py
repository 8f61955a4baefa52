"""A role's member, and how people write one. Hosts use this too, so it imports no model."""

from dataclasses import dataclass

FORM = "SITE, SITE:MODEL, or either with @THREAD"


@dataclass(frozen=True)
class Member:
    platform: str
    model: str = ""
    thread: str = ""
    """The thread that it is asked in. Without one, each round gets a new conversation."""

    def __str__(self) -> str:
        return self.platform + (f":{self.model}" if self.model else "") + (f"@{self.thread}" if self.thread else "")

    @classmethod
    def parse(cls, written: str) -> "Member":
        site_and_model, _, thread = written.partition("@")
        platform, _, model = site_and_model.partition(":")
        return cls(platform.strip().lower(), model.strip(), thread.strip())


def members_of(stored: list[dict[str, str]]) -> list[Member]:
    return [Member(**member) for member in stored]
