"""Which message answers a round, and what a person's turn or a broken answer does to it."""

from bridge.deliveries import outbox
from bridge.deliveries.models import Delivery, Verdict
from bridge.rounds import recovery, states
from bridge.rounds.advancing import advance_rounds, ask_again_as_file, queue_of
from bridge.rounds.models import TAKEN_OVER, TEXT_FIELDS, UNWANTED, AnswerState, Round, TextState
from conductor.db.fields import storable
from instructions.conversations.lookup import assert_in_transaction, binding_of
from instructions.conversations.models import AccountMatch
from instructions.language import clean_answer
from instructions.pipeline.cancelling import PERSON
from instructions.pipeline.models import Message
from instructions.pipeline.stages.ingest import Intake
from instructions.pipeline.stages.plan import UNBOUND, Submission


def take_message(intake: Intake, submission: Submission, turn: Delivery | None) -> None:
    """`turn` is the delivery that the message says it answers. With none, it answers the one sent last."""
    assert_in_transaction()
    conversation = intake.conversation
    binding = binding_of(conversation)
    message = Message.objects.filter(pk=intake.message_id, rounds=None).defer("raw_text", "reply").first()
    if message is None or binding is None or binding.identity == AccountMatch.MISMATCH:
        return
    named = turn is not None
    if not named and (intake.duplicate or message.same_answer().filter(pk__lt=message.pk).exists()):
        return  # it repeats or continues an earlier message
    round = _round_awaiting(conversation.pk, turn)
    if round is None or (round.answer_state in TAKEN_OVER and not named):
        return
    round.messages.add(message)
    if round.answer_state in UNWANTED:
        Round.objects.filter(pk=round.pk).update(answer_state=AnswerState.CLOSED)
        # If the round has been erased, it is due again, for this message's text.
        Round.objects.filter(pk=round.pk, text_state=TextState.ERASED).update(text_state=TextState.COLLECTED)
        states.silence(message.pk)
        return
    if submission.via == Message.Via.HISTORY and not round.recoveries:
        Round.objects.filter(pk=round.pk).update(recoveries=1)
    # A message is the answer when it has no blocks, or when there is no workspace to run them in.
    is_answer = message.state == Message.State.IGNORED or any(error["code"] == UNBOUND.code for error in message.errors)
    cut = turn if turn and turn.verdict == Verdict.CUT else None
    if round.answer_state == AnswerState.TAKEN_OVER and (cut or not is_answer):
        states.fail(round, AnswerState.TAKEN_OVER)
        states.silence(message.pk)
    elif cut and not cut.message_id:  # the chat has read only the start of its task
        states.silence(message.pk)
        if not ask_again_as_file(round, cut):
            states.fail(round, "task_cut")
    elif cut and is_answer and outbox.send_rest(cut):
        states.move(round, Round.State.SENDING, answer_state=AnswerState.EXPECTED)
    elif is_answer:
        _answer(round, submission)
    else:
        states.move(round, Round.State.SENDING, message=message, answer_state=AnswerState.EXPECTED)
    advance_rounds(conversation.pk)


def take_turn(conversation_id: int, kind: str) -> None:
    """The person wrote, regenerated or edited. A round whose task is still to be sent is not disturbed."""
    assert_in_transaction()
    round = queue_of(conversation_id).first()
    if round and (round.message_id or round.state == Round.State.SENT):
        turn = round.turn()
        if kind == PERSON and round.state == Round.State.SENT and turn and turn.turn_id:
            # This browser names the turn that a message answers, so the round's own answer can still be told apart.
            recovery.doubt(round, AnswerState.TAKEN_OVER)
        else:
            states.fail(round, AnswerState.TAKEN_OVER)
            advance_rounds(conversation_id)
    # An ended round's answer may still come after the person writes, but not after a regenerate or an edit.
    late = AnswerState.UNWANTED_TAKEN_OVER if kind == PERSON else AnswerState.CLOSED
    Round.objects.filter(conversation=conversation_id, answer_state__in=UNWANTED).update(answer_state=late)


def take_incomplete(conversation_id: int, turn: Delivery | None, *, recoverable: bool) -> None:
    """The answer to `turn` was stopped or cut off. With no `turn`, that is the answer to the one sent last."""
    assert_in_transaction()
    round = _round_awaiting(conversation_id, turn)
    if round is None or round.answer_state in UNWANTED:
        return
    if recoverable:
        recovery.doubt(round, AnswerState.INCOMPLETE)
    else:
        states.fail(round, AnswerState.INCOMPLETE)
        advance_rounds(conversation_id)


def _answer(round: Round, submission: Submission) -> None:
    # Twice, since a widget's name is JSON, whose escapes can spell what cannot be stored.
    reply = storable(clean_answer(storable(submission.raw_text)))
    if submission.raw_text.strip() and not reply.strip():
        states.fail(round, "only_widgets")
    else:
        states.answer(round, reply, submission.via, submission.model)


def _round_awaiting(conversation_id: int, turn: Delivery | None) -> Round | None:
    sent = Delivery.objects.filter(conversation=conversation_id, state=Delivery.State.SENT)
    turn = turn or sent.order_by("sent_at", "pk").last()
    if turn is None:
        return None
    rounds = Round.objects.filter(conversation=conversation_id).defer(*TEXT_FIELDS)
    its_own = rounds.filter(message=turn.message_id) if turn.message_id else rounds.filter(delivery=turn, message=None)
    round = its_own.first()
    return round if round and (round.state == Round.State.SENT or round.answer_state in UNWANTED) else None
