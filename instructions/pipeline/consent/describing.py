"""What the journal says of a step that a person is asked about."""

from conductor.consent.models import Consent
from conductor.journal.facts import Fact
from instructions.pipeline.consent.asking import KIND
from instructions.pipeline.models import Instruction
from instructions.tools.base import paths_in


def describe_step(consent: Consent) -> dict[str, Fact]:
    """The journal keeps only the base name of `path`."""
    steps = Instruction.objects.only("tool", "params", "declared_uses")
    if consent.kind != KIND or not (step := steps.filter(pk=int(consent.subject)).first()):
        return {}
    paths = step.writes or paths_in(step.params, step.uses.paths)
    return {"step": step.pk, "tool": step.tool, "path": paths[0] if paths else None}
