"""Whether a chat is still being read as the account that it was connected with."""

from conductor.runtime.transitions import record_change
from instructions.conversations import holds
from instructions.conversations.models import AccountMatch, Binding, Hold


def observe(binding: Binding, principal: str) -> None:
    """Take note of the account that a browser reports. The first one seen becomes the binding's."""
    if principal:
        verdict = AccountMatch.MATCH if binding.principal in ("", principal) else AccountMatch.MISMATCH
    else:
        # Not knowing is no evidence that the right account is back.
        verdict = AccountMatch.MISMATCH if binding.identity == AccountMatch.MISMATCH else AccountMatch.UNKNOWN
    if verdict != binding.identity:
        binding.identity, binding.principal = verdict, binding.principal or principal
        binding.save(update_fields=["identity", "principal"])
        record_change("identity.checked", binding, conversation=binding.conversation_id, verdict=verdict)
        enforce(binding)


def is_other_account(binding: Binding, principal: str) -> bool:
    """Whether a message is known to come from another account than the binding's."""
    return binding.identity == AccountMatch.MISMATCH or bool(principal and binding.principal not in ("", principal))


def enforce(binding: Binding) -> None:
    """Hold the conversation while its account is the wrong one or, for a strict binding, unknown."""
    lifted = holds.lift(Hold.objects.filter(conversation=binding.conversation_id, reason=holds.IDENTITY))
    if binding.identity == AccountMatch.MISMATCH or (binding.identity == AccountMatch.UNKNOWN and binding.strict):
        holds.place(binding.conversation_id, holds.IDENTITY)
    elif not lifted:
        return
    holds.changed(binding.conversation_id)
