"""Finding steps and changed files."""

from django.db.models import Q, QuerySet

from conductor.db.searching import holding_all
from instructions.pipeline.models import StepWords
from instructions.undo.models import Change


def steps_saying(terms: list[str]) -> QuerySet[StepWords]:
    return StepWords.objects.filter(holding_all("folded", terms)).order_by("-pk")


def changed_files(terms: list[str]) -> QuerySet[Change]:
    """One of the terms is in the path. The others may be in the step, as with `sed m07.py` for `sed -i ... *.py`."""
    in_path = [Q(folded_path__contains=term) for term in terms]
    found = Change.objects.filter(Q(*in_path, _connector=Q.OR))
    for term, in_its_path in zip(terms, in_path, strict=True) if terms[1:] else ():
        found = found.filter(in_its_path | Q(checkpoint__instruction__words__folded__contains=term))
    return found.order_by("-pk")


def steps_matching(terms: list[str]) -> Q:
    """The steps that hold the terms, or changed a file that does."""
    return Q(pk__in=steps_saying(terms).values("step")) | Q(
        pk__in=changed_files(terms).values("checkpoint__instruction")
    )


def conversations_matching(terms: list[str]) -> Q:
    said = steps_saying(terms).values("step__message__conversation")
    return Q(pk__in=said) | Q(pk__in=changed_files(terms).values("checkpoint__instruction__message__conversation"))
