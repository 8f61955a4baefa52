"""The words for the error codes that rounds, cycles and councils store."""

from bridge.deliveries.models import Delivery

ERRORS = {
    "killed": "It was stopped before the chat answered.",
    "unbound": "Its thread was unbound before the chat answered.",
    "denied": "The person did not allow it.",
    "consent_expired": "Nobody approved it in time. Ask again.",
    "workspace_gone": "Its workspace was removed while it waited, so nothing was sent. Ask again.",
    "upload_failed": "The site did not take its attachments, so nothing was sent. Ask again with fewer or other files.",
    "not_sent": "Its turn could not be sent, so ask again.",
    "task_cut": "The site sent only the start of the task, so the chat's answer was not taken. Ask again.",
    "dropped": "Its turn was dropped before it was sent.",
    "person_took_over": "The person took a turn in the chat before it was answered.",
    "incomplete": "The chat's answer was stopped or cut off. Look at the chat, or ask again.",
    "only_widgets": "The chat answered with a card or widget and no text. Look at the chat, or ask for plain text.",
    "no_reply": "The chat's blocks had no result to send back, so it will not go on. Ask again.",
    "no_answer": "The task was sent, but no answer came in time. Look at the chat.",
    "unattended": "It needed the person, who did not come in time.",
    "bad_member": "The thread of one of its role's members cannot be used. Change the role.",
    "turned_away": "Its site did not take the turn, so the council went on without it.",
    "late": "The council went on without it, since it was late.",
    "nobody_answered": "No member of the council answered.",
    "no_review": "The review was not finished.",
    "empty_answer": "The chat's answer was empty, so there is no task to dispatch.",
}


def describe_error(code: str, detail: str) -> str:
    """`detail` is the person's note for `denied`, the turn's reason for `not_sent`, the obstacle for `unattended`."""
    if code == "denied" and detail:
        return f"The person did not allow it: {detail}"
    if code == "not_sent":
        detail = Delivery(reason=detail).cause
    return f"{ERRORS.get(code, '')} {detail}".strip()
