"""A check's stages, and the words for each way in which one can end."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import TextChoices


class Stage(TextChoices):
    COMPOSER = "composer", "Composer found"
    INSERTED = "inserted", "Text inserted exactly"
    TURN = "turn", "Turn seen"
    ANSWER = "answer", "Final answer read"
    BLOCK = "block", "Block parsed"
    RESULT = "result", "Result returned"
    UPLOAD = "upload", "File uploaded"
    LONG = "long", "Long turn sent"


PASSED = "exact"
PASSES = {
    PASSED: "",
    "padded": "The site adds invisible characters, and changes nothing else.",
    "unseen_request": "The editor held the exact text. The site is read from the page, so its request is not seen.",
    "second_way": "The first way of inserting was altered on sending. The next was exact, and is used from now on.",
}

_REPORT = "Save a site report from the popup in the check's tab, and add it to a bug report."
_SELECTOR = "Set a selector for `{}` on the console's Sites page."
_ANOTHER_WAY = "The next try uses another way of inserting, so check again."
REMEDIES = {
    "no_receipt": "The browser did not take the message up. See that it is open, and that its popup says connected.",
    "no_tab": "The check's tab was closed, or did not load the site. Open the site yourself, then check again.",
    "no_composer": f"The page has no composer that Conductor knows. {_SELECTOR.format('composer')} {_REPORT}",
    "login": "The site wants you to sign in. Sign in, then check again.",
    "challenge": "The site shows a security check. Pass it in the check's tab, then check again.",
    "usage_limit": "The site's usage limit is reached. Check again when it has reset.",
    "draft": "A new chat opens with a draft of yours in its composer. Clear it, then check again.",
    "busy": f"The page seems to be answering all the time. {_SELECTOR.format('stop')}",
    "hidden": "The editor did not take the text in a hidden tab. Check again, and show the check's tab as it opens.",
    "not_inserted": f"The editor did not take the text, in any way of inserting. {_REPORT}",
    "escaped": f"The site sent the text as escaped Markdown. {_ANOTHER_WAY}",
    "altered": f"The site sent other text than its editor showed. {_ANOTHER_WAY}",
    "cut": "The site sent only the start of the text. See its budget on the console's Sites page, then check again.",
    "unjudged": f"The text in the site's request could not be compared with ours. {_REPORT}",
    "not_accepted": f"The page did nothing when Send was pressed. {_SELECTOR.format('send')}",
    "unseen": f"The message left the editor, but no request that Conductor knows carried it. {_REPORT}",
    "rejected": "The site refused the message. See what its page says, then check again.",
    "too_long": "The site refused the message as too long. Lower the typed characters on the console's Sites page.",
    "unreadable": f"The answer could not be read from the network, so the site may have changed. {_REPORT}",
    "incomplete": "The answer was stopped, cut or refused. Check again.",
    "no_answer": f"No final answer came in time. If the chat shows one, the site may have changed. {_REPORT}",
    "no_block": "The answer did not hold the block that it was asked for. Read it, and check again with another model.",
    "no_word": "The answer did not repeat the word that was sent. Read it in the chat, then check again.",
    "upload_failed": f"The site did not take the file. Your plan may allow no more. {_SELECTOR.format('file_input')}",
    "not_sent": "The browser could not send the message. See what its popup says, then check again.",
}


@dataclass(frozen=True)
class StageResult:
    name: str
    label: str
    outcome: str
    """`passed`, `failed` or `not_tried`."""
    code: str
    note: str
    """The remedy for a failure, or a remark on a pass."""


def results_of(results: Mapping[str, str]) -> list[StageResult]:
    return [
        StageResult(stage.value, stage.label, _outcome(code), code, (PASSES | REMEDIES).get(code, ""))
        for stage in Stage
        if (code := results.get(stage)) is not None
    ]


def _outcome(code: str) -> str:
    return "passed" if code in PASSES else "failed" if code else "not_tried"
