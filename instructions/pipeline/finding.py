"""Finding steps and changed files."""

from django.db.models import Q, QuerySet

from conductor.db.searching import holding_all
from instructions.conversations.finding import MOST_FOUND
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
    return holding_all("words__folded", terms) | Q(pk__in=changed_files(terms).values("checkpoint__instruction"))


def conversations_matching(terms: list[str]) -> Q:
    """The ids are read here, once, since a list runs its condition twice: to count, and for its page."""
    said = steps_saying(terms).order_by().values_list("step__message__conversation", flat=True)
    changed = changed_files(terms).order_by().values_list("checkpoint__instruction__message__conversation", flat=True)
    return Q(pk__in=sorted({*said.distinct(), *changed.distinct()})[-MOST_FOUND:])
