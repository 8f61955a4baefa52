"""The reasons for which Conductor itself ends a step. A tool's own failure is told in the tool's words."""

from enum import Enum

_MAY_HAVE_RUN = "Its outcome is unknown, and it will not run again by itself: check what it did before you repeat it."


class StepError(Enum):
    """Each has the state that the step ends in, and what the model is told. `{}` takes the step's `error`.

    A step stores the name, so a name is never changed or removed.
    """

    CANCELLED = "skipped", "The person cancelled this message."
    DISCONNECTED = "skipped", "The chat was disconnected from its workspace."
    PERSON_TOOK_TURN = "skipped", "The person took a turn before it started."
    EARLIER_BLOCK_FAILED = "skipped", "It would change something, and block {} before it did not succeed."
    OTHER_BLOCK_DENIED = "skipped", "Policy denied another block of this message."
    DENIED_AT_INGEST = "denied", "{}"
    DENIED_AT_CLAIM = "denied", "Policy denied it. {}"
    PERSON_DENIED = "denied", "The person denied it. Do not repeat it."
    PERSON_DENIED_WITH_NOTE = "denied", "The person denied it: {}"
    EXPIRED = (
        "denied",
        "Nobody approved it in time, so the approval expired. Ask the person whether they still want it.",
    )
    TARGET_GONE = "failed", "{}"
    NODE_OFFLINE = "failed", "Node {} went offline before this step started, so it did not run. Try another target."
    BUG = "failed", "Conductor hit a bug, and its log has the traceback. Tell the person, or try another way."
    STOPPED = "interrupted", "The person stopped it, so it may be half done. Ask them how to go on."
    SHUT_DOWN = "interrupted", f"Conductor was stopped while it ran. {_MAY_HAVE_RUN}"
    PROCESS_DIED = "interrupted", f"Conductor stopped while it ran. {_MAY_HAVE_RUN}"
    NOT_RECORDED = "interrupted", f"Conductor could not record its result. {_MAY_HAVE_RUN}"

    def __init__(self, state: str, words: str) -> None:
        self.state, self.words = state, words
