"""A council's rounds as they are at one moment. All of its text is theirs, so it is erased with them."""

from functools import cached_property

from bridge.councils.ranking import Place, add_up, read_ranking
from bridge.rounds.models import ACTIVE, Council, Round, TextState

Stage = Council.State


class Sitting:
    def __init__(self, council: Council) -> None:
        self.council = council
        rounds = council.rounds.select_related("conversation__binding", "batch").defer("task", "context", "bundle")
        self.rounds = list(rounds.order_by("pk"))

    def of_stage(self, stage: str) -> list[Round]:
        return [round for round in self.rounds if round.stage == stage]

    @cached_property
    def answers(self) -> dict[int, Round]:
        return {round.seat: round for round in self.of_stage(Stage.ANSWERING)}

    @cached_property
    def reviews(self) -> dict[int, Round]:
        return {round.seat: round for round in self.of_stage(Stage.REVIEWING)}

    @property
    def summary(self) -> Round | None:
        """The last that was asked for. An earlier one never reached its site."""
        return next(reversed(self.of_stage(Stage.SUMMARISING)), None)

    @property
    def awaited(self) -> list[Round]:
        return [round for round in self.of_stage(self.council.state) if round.state in ACTIVE]

    @cached_property
    def rankings(self) -> dict[int, list[int] | None]:
        """Each answered review's, by its writer's seat. None is one that cannot be read."""
        written = [review for review in self.reviews.values() if review.state == Round.State.ANSWERED]
        return {review.seat: read_ranking(review.reply, review.shown_seats) for review in written}

    @property
    def places(self) -> list[Place]:
        return add_up(filter(None, self.rankings.values()))

    @property
    def is_erased(self) -> bool:
        return any(round.text_state == TextState.ERASED for round in self.rounds)
