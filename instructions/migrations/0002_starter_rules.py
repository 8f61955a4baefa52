from django.db import migrations

LOOKING_COMMANDS = ("ls", "cat", "grep", "rg", "head", "tail", "wc", "git status", "git diff", "git log", "git show")


def add_starter_rules(apps, schema_editor):
    rule = apps.get_model("instructions", "PolicyRule")
    rule.objects.bulk_create(
        rule(effect="allow", tool="exec", pattern=command, looking=True) for command in LOOKING_COMMANDS
    )


class Migration(migrations.Migration):
    dependencies = [("instructions", "0001_initial")]

    operations = [migrations.RunPython(add_starter_rules, migrations.RunPython.noop)]
