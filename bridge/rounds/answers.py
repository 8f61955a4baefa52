"""Which message answers a round, and what else in its chat ends one. The caller has the conversation's lock."""

from bridge.deliveries.models import Delivery
from bridge.rounds import ending, recovery
from bridge.rounds.advancing import advance_rounds, queue_of
from bridge.rounds.models import TEXT_FIELDS, Round
from bridge.rounds.recovery import TOOK_OVER
from conductor.fields import storable
from instructions.conversations.finding import binding_of
from instructions.conversations.models import Identity
from instructions.pipeline.cancelling import PERSON
from instructions.pipeline.ingest import Intake
from instructions.pipeline.models import Message
from instructions.pipeline.planning import UNBOUND, Submission


def take_message(intake: Intake, submission: Submission, turn: Delivery | None) -> None:
    """`turn` is the delivery that the message says it answers. With none, it answers the one sent last."""
    conversation = intake.conversation
    binding = binding_of(conversation)
    message = Message.objects.filter(pk=intake.message_id, rounds=None).defer("raw_text", "reply").first()
    if message is None or binding is None or binding.identity == Identity.MISMATCH:
        return
    named = turn is not None
    if not named and (intake.duplicate or _continues_an_earlier_one(message)):
        return
    round = _round_awaiting(turn or _sent_last(conversation.pk))
    if round is None or (round.doubt == TOOK_OVER and not named):
        return
    round.messages.add(message)
    if round.abandoned:
        Round.objects.filter(pk=round.pk).update(abandoned=False, erased=False)
        ending.silence(message.pk)
        return
    if submission.via == Message.Via.HISTORY and not round.recoveries:
        Round.objects.filter(pk=round.pk).update(recoveries=1)
    if message.state == Message.State.IGNORED or any(error["code"] == UNBOUND.code for error in message.errors):
        ending.answer(round, storable(submission.raw_text), submission.via, submission.model)
    elif round.doubt == TOOK_OVER:
        ending.fail(round, round.doubt)
        ending.silence(message.pk)
    else:
        ending.move(round, Round.State.SENDING, message=message, doubt="")
    advance_rounds(conversation.pk)


def take_turn(conversation_id: int, kind: str) -> None:
    """The person wrote, regenerated or edited. A round whose envelope is still to be sent is not disturbed."""
    round = queue_of(conversation_id).first()
    if round and (round.message_id or round.state == Round.State.SENT):
        turn = round.turn()
        if kind == PERSON and round.state == Round.State.SENT and turn and turn.turn_id:
            # This browser names the turn that a message answers, so the round's own answer can still be told apart.
            recovery.doubt(round, TOOK_OVER)
        else:
            ending.fail(round, TOOK_OVER)
            advance_rounds(conversation_id)
    # A plain turn leaves an ended round's answer still to come. The other kinds replace it.
    abandoned = Round.objects.filter(conversation=conversation_id, abandoned=True)
    abandoned.update(abandoned=kind == PERSON, doubt=TOOK_OVER)


def take_incomplete(conversation_id: int, turn: Delivery | None, *, recoverable: bool) -> None:
    """The answer to `turn`, or with none to the one sent last, did not end well."""
    round = _round_awaiting(turn or _sent_last(conversation_id))
    if round is None or round.abandoned:
        return
    if recoverable:
        recovery.doubt(round, "incomplete")
    else:
        ending.fail(round, "incomplete")
        advance_rounds(conversation_id)


def _sent_last(conversation_id: int) -> Delivery | None:
    sent = Delivery.objects.filter(conversation=conversation_id, state=Delivery.State.SENT)
    return sent.order_by("sent_at", "pk").last()


def _round_awaiting(turn: Delivery | None) -> Round | None:
    if turn is None:
        return None
    rounds = Round.objects.filter(conversation=turn.conversation_id).defer(*TEXT_FIELDS)
    its_own = rounds.filter(message=turn.message_id) if turn.message_id else rounds.filter(delivery=turn, message=None)
    round = its_own.first()
    return round if round and (round.state == Round.State.SENT or round.abandoned) else None


def _continues_an_earlier_one(message: Message) -> bool:
    same = Message.objects.filter(
        conversation=message.conversation_id, assistant_message_id=message.assistant_message_id
    )
    return same.filter(pk__lt=message.pk).exists()
