"""Why undo or redo leaves a file as it is. The codes are stored, and the words are made here."""

from enum import StrEnum


class Reason(StrEnum):
    CHANGED = "changed"
    OVERLAP = "overlap"
    UNEXPLAINED = "unexplained"
    CUT_OFF = "cut_off"
    ONLY_COPY = "only_copy"
    REPOSITORY = "repository"
    ADDED_TO = "added_to"
    UNCAPTURED = "uncaptured"
    MOVED = "moved"
    DROPPED = "dropped"
    NO_ROOM = "no_room"
    BLOCKED = "blocked"
    DAMAGED = "damaged"

    @property
    def words(self) -> str:
        return _WORDS[self]


CHOOSABLE = (Reason.CHANGED, Reason.OVERLAP, Reason.UNEXPLAINED, Reason.CUT_OFF, Reason.ONLY_COPY, Reason.ADDED_TO)
"""The person may have such a file undone all the same."""
FOR_GOOD = (Reason.UNCAPTURED, Reason.DROPPED, Reason.DAMAGED)

_WORDS = {
    Reason.CHANGED: "It has been changed since, by a person or another message.",
    Reason.OVERLAP: "Another chat's command ran at the same time, and it is unknown which of them changed it.",
    Reason.UNEXPLAINED: "The command does not write there, so a person or another program probably changed it.",
    Reason.CUT_OFF: "The step was cut off, so it is unknown who changed it.",
    Reason.ONLY_COPY: "It may be the only copy of something that was never captured.",
    Reason.REPOSITORY: "Another file of its repository has to stay, and a repository is never split.",
    Reason.ADDED_TO: "Its repository has gained files since it was moved, and would go back without them.",
    Reason.UNCAPTURED: "It was ignored, too large or git's own data, so it was never captured.",
    Reason.MOVED: "It was renamed, and the file at its other name has to stay.",
    Reason.DROPPED: "Its checkpoint was dropped to keep the undo store within its limit.",
    Reason.NO_ROOM: "There is no room left to keep a copy of it.",
    Reason.BLOCKED: "It cannot be read or written, or something else is in its way.",
    Reason.DAMAGED: "Its copy in the undo store is damaged.",
}
