"""What the journal says of a step that a person is asked about."""

from conductor.consent.models import Consent
from conductor.journal.facts import Fact
from conductor.masking.redaction import base_name
from instructions.pipeline.consent.asking import KIND
from instructions.pipeline.models import Instruction
from instructions.tools.base import paths_in


def describe_step(consent: Consent) -> dict[str, Fact]:
    if consent.kind != KIND:
        return {}
    step_id = int(consent.subject)
    return {"step": step_id, "tool": Instruction.objects.filter(pk=step_id).values_list("tool", flat=True).first()}


def name_steps(step_ids: list[int]) -> dict[int, str]:
    """Each step's tool, and the base name of its first file."""
    names = {}
    for step in Instruction.objects.filter(pk__in=step_ids).only("tool", "params", "declared_uses"):
        paths = step.writes or paths_in(step.params, step.uses.paths)
        names[step.pk] = " ".join([step.tool, *map(base_name, paths[:1])])
    return names
