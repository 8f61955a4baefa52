"""A council as REST, the console and an asking chat are shown it."""

from uuid import UUID

from pydantic import BaseModel, Field

from bridge.councils.sitting import Sitting
from bridge.rounds.models import ACTIVE, SITTING, Council, Round, TextState
from bridge.rounds.status import RoundStatus, status_of
from instructions.language import fence
from instructions.pipeline.stages.reply import for_model

LATE = "It had not answered when the council went on. Its answer is kept here if it comes."
UNREADABLE = "Its ranking could not be read, and is left out."


class CouncilAnswer(BaseModel):
    number: int = Field(description="What the ranking and the summary call it.")
    platform: str
    thread: str
    state: str
    model: str | None
    reply: str | None
    error: str | None


class CouncilReview(BaseModel):
    number: int = Field(description="That of its writer's own answer.")
    platform: str
    shown: list[int] = Field(description="The answers that it saw as A, B and so on.")
    ranking: list[int] | None
    reply: str | None
    error: str | None


class CouncilPlace(BaseModel):
    number: int
    platform: str
    thread: str
    mean_place: float
    votes: int


class CouncilOut(BaseModel):
    id: UUID
    state: str
    review: bool
    answers: list[CouncilAnswer]
    reviews: list[CouncilReview]
    ranking: list[CouncilPlace] | None
    summary: str | None
    summary_by: str | None
    notes: list[str] = Field(description="What was left out, and why.")
    reply: str | None = Field(description="All of the above as one text, once there is no more to wait for.")
    error: str | None
    error_code: str | None
    waiting_for: str | None
    consent_id: int | None
    approve_url: str | None = None
    erased: bool

    @property
    def needs_person(self) -> bool:
        return self.waiting_for in ("consent", "browser", "person")


def outcome_of(council: Council) -> CouncilOut:
    sitting = Sitting(council)
    status, summary, answers = _status(sitting), sitting.summary, sitting.answers
    places = [
        CouncilPlace(
            number=seat, platform=round.conversation.platform, thread=round.thread, mean_place=mean_place, votes=votes
        )
        for seat, mean_place, votes in sitting.places
        if (round := answers.get(seat))
    ]
    reviews = [_review(round, sitting) for _, round in sorted(sitting.reviews.items())]
    outcome = CouncilOut(
        id=council.key,
        review=council.review,
        answers=[_answer(round, council) for round in answers.values()],
        reviews=reviews,
        ranking=places if reviews else None,
        summary=_reply(summary) if summary else None,
        summary_by=summary.conversation.platform if summary and summary.state == Round.State.ANSWERED else None,
        notes=_notes(sitting, reviews),
        reply=None,
        erased=sitting.is_erased,
        **vars(status),
    )
    if council.state == Council.State.ANSWERED and not outcome.erased:
        outcome.reply = describe(outcome)
    return outcome


def describe(outcome: CouncilOut) -> str:
    """Each chat's words are fenced, so that none can write a ranking, a summary or an answer in another's name."""
    answers = [(answer, fence(answer.reply or "")) for answer in outcome.answers]
    return for_model("council", council=outcome, summary=fence(outcome.summary or ""), answers=answers)


def _status(sitting: Sitting) -> RoundStatus:
    council = sitting.council
    if council.state == Council.State.ANSWERED:
        return RoundStatus(council.state)
    if council.state not in SITTING:
        return RoundStatus(council.state, None, council.error_code, council.error)
    statuses = [status_of(round) for round in sitting.awaited]
    consent_id = next((status.consent_id for status in statuses if status.consent_id), None)
    state = Round.State.WAITING if council.batch and consent_id == council.batch.consent_id else council.state
    # One member that needs the person is left behind in time. The council needs them only if it has nobody else.
    is_alone = not any(round.state == Round.State.ANSWERED for round in sitting.of_stage(council.state))
    if is_alone and statuses and all(status.waiting_for in ("browser", "person") for status in statuses):
        return RoundStatus(state, statuses[0].waiting_for, statuses[0].error_code, statuses[0].error, consent_id)
    return RoundStatus(state, "consent" if consent_id else "members", consent_id=consent_id)


def _answer(round: Round, council: Council) -> CouncilAnswer:
    status = status_of(round)
    is_left_behind = round.state in ACTIVE and council.state != Council.State.ANSWERING
    return CouncilAnswer(
        number=round.seat,
        platform=round.conversation.platform,
        thread=round.thread,
        state=status.state,
        model=round.model or None,
        reply=_reply(round),
        error=LATE if is_left_behind else status.error,
    )


def _review(round: Round, sitting: Sitting) -> CouncilReview:
    ranking, reply = sitting.rankings.get(round.seat), _reply(round)
    return CouncilReview(
        number=round.seat,
        platform=round.conversation.platform,
        shown=round.shown_seats,
        ranking=ranking,
        reply=reply,
        error=UNREADABLE if reply is not None and ranking is None else status_of(round).error,
    )


def _reply(round: Round) -> str | None:
    return round.reply if round.state == Round.State.ANSWERED and round.text_state != TextState.ERASED else None


def _notes(sitting: Sitting, reviews: list[CouncilReview]) -> list[str]:
    council, summary = sitting.council, sitting.summary
    notes = [f"The review by {review.platform}: {review.error}" for review in reviews if review.error]
    if council.state == Council.State.KILLED and council.heard_seats:
        notes.append("The council was stopped before its summary.")
    if not (council.review and council.state == Council.State.ANSWERED):
        return notes
    for seat, round in sitting.answers.items():
        if round.state == Round.State.ANSWERED and seat not in council.heard_seats:
            notes.append(f"The answer of {round.conversation.platform} came late, and was not reviewed.")
    if council.error:
        notes.append(council.error)
    elif len(council.heard_seats) == 1:
        notes.append("Only one chat answered in time, so there was nothing to review or to sum up.")
    elif summary is None:
        notes.append("There is no summary, since no review was answered.")
    elif summary.error:
        notes.append(f"There is no summary from {summary.conversation.platform}: {summary.error}")
    return notes
