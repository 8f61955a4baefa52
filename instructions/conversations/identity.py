"""Whether a chat is still being read as the account that it was connected with."""

from conductor.journal import writer as journal
from conductor.runtime import wakeups
from instructions.conversations import holds
from instructions.conversations.models import Binding, Hold, Identity

MISMATCH_TEXT = "Another account is signed in. Switch back, or connect this chat again to use that account."
UNKNOWN_TEXT = "The signed-in account is unknown and this chat is strict. Reload its tab, or turn strict off."


def observe(binding: Binding, principal: str) -> None:
    """Take note of the account that a browser reports. The first one seen is remembered. The caller has the lock."""
    if principal:
        verdict = Identity.MATCH if binding.principal in ("", principal) else Identity.MISMATCH
    else:
        # Not knowing is no evidence that the right account is back.
        verdict = Identity.MISMATCH if binding.identity == Identity.MISMATCH else Identity.UNKNOWN
    if verdict != binding.identity:
        binding.identity, binding.principal = verdict, binding.principal or principal
        binding.save(update_fields=["identity", "principal"])
        journal.record("identity.checked", binding, conversation=binding.conversation_id, verdict=verdict)
        wakeups.announce(wakeups.ATTENTION)
        enforce(binding)


def is_other_account(binding: Binding, principal: str) -> bool:
    """Whether a message is known to come from another account than the binding's."""
    return binding.identity == Identity.MISMATCH or bool(principal and binding.principal not in ("", principal))


def enforce(binding: Binding) -> None:
    """Make the conversation's hold agree with its binding's verdict."""
    lifted = holds.lift(Hold.objects.filter(conversation=binding.conversation_id, reason=holds.IDENTITY))
    if binding.identity == Identity.MISMATCH:
        holds.place(binding.conversation_id, holds.IDENTITY, MISMATCH_TEXT, until_person_writes=False)
    elif binding.identity == Identity.UNKNOWN and binding.strict:
        holds.place(binding.conversation_id, holds.IDENTITY, UNKNOWN_TEXT, until_person_writes=False)
    elif not lifted:
        return
    holds.changed(binding.conversation_id)
