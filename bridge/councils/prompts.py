"""What a council's members are asked after their answers. No text here says whose an answer is."""

import random
from string import ascii_uppercase as LETTERS

from bridge.councils.sitting import Sitting
from bridge.rounds.asking import Ask
from bridge.rounds.models import Round
from conductor.masking.results import mask
from instructions.language import fence
from instructions.pipeline.stages.reply import for_model


def review_for(member: Round, sitting: Sitting, *, knows_task: bool) -> tuple[Ask, list[int]]:
    """The ask, and the seats whose answers it shows as A, B and so on."""
    others = [seat for seat in sitting.council.heard_seats if seat != member.seat]
    shown = random.SystemRandom().sample(others, len(others))
    texts = {f"Answer {letter}": sitting.answers[seat].reply for letter, seat in zip(LETTERS, shown, strict=False)}
    task = for_model("council_review", letters=LETTERS[: len(shown)], task="" if knows_task else member.task)
    return _ask(member, task, texts, knows_task), shown


def summary_for(member: Round, sitting: Sitting, *, knows_task: bool) -> Ask:
    texts = {f"Answer {seat}": sitting.answers[seat].reply for seat in sitting.council.heard_seats}
    for number, seat in enumerate(sitting.rankings, 1):
        review = sitting.reviews[seat]
        key = ", ".join(f"{letter} is answer {one}" for letter, one in zip(LETTERS, review.shown_seats, strict=False))
        texts[f"Review {number}, in which {key}"] = review.reply
    task = for_model("council_summary", places=sitting.places, task="" if knows_task else member.task)
    return _ask(member, task, texts, knows_task)


def _ask(member: Round, task: str, texts: dict[str, str], knows_task: bool) -> Ask:
    bundle = "\n\n".join(f"{label}:\n{fence(mask(text))}" for label, text in texts.items())
    context = "" if knows_task else member.context
    return Ask(task, member.actor, context=context, host=member.host, token_id=member.token_id, bundle=bundle)
