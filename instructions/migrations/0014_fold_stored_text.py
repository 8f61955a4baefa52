"""Make the steps and changed files that are already stored searchable."""

from django.db import migrations

from conductor.text.folding import fold
from instructions.pipeline.step_words import words_of

BATCH = 200


def batches(rows):
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        yield batch
        last = batch[-1].pk


def fold_stored_text(apps, schema_editor):
    Instruction, StepWords, Change = (
        apps.get_model("instructions", name) for name in ("Instruction", "StepWords", "Change")
    )
    for steps in batches(Instruction.objects.only("target", "tool", "params", "declared_uses")):
        StepWords.objects.bulk_create(
            StepWords(step.pk, words_of(step.target, step.tool, step.params, step.declared_uses)) for step in steps
        )
    for changes in batches(Change.objects.only("path")):
        for change in changes:
            change.folded_path = fold(change.path)
        Change.objects.bulk_update(changes, ["folded_path"])


class Migration(migrations.Migration):
    dependencies = [("instructions", "0013_tokens_and_search")]

    operations = [migrations.RunPython(fold_stored_text, migrations.RunPython.noop)]
