from django.db import migrations, models

# What the tools of 0.1.0 declare. The steps and holds that it stored keep their words.
USES = {
    "exec": {"runs": "command", "cwd": "cwd"},
    "jobs/start": {"runs": "command", "cwd": "cwd"},
    "files/attach": {"reads": ["path"]},
    "files/read": {"reads": ["path"]},
    "files/search": {"reads": ["path"]},
    "files/list": {"lists": ["path"]},
    "files/write": {"writes": ["path"]},
    "files/edit": {"reads": ["path"], "writes": ["path"]},
}


def declare_uses(apps, schema_editor):
    steps = apps.get_model("instructions", "Instruction").objects.using(schema_editor.connection.alias)
    for tool, uses in USES.items():
        steps.filter(tool=tool).exclude(target__startswith="mcp.").update(declared_uses=uses)


class Migration(migrations.Migration):
    dependencies = [("instructions", "0002_starter_rules")]

    operations = [
        migrations.AlterField("hold", "text", models.TextField(blank=True, db_column="text")),
        migrations.RenameField("hold", "text", "stored_text"),
        migrations.AddField("instruction", "error_code", models.CharField(blank=True, max_length=32)),
        migrations.AddField("instruction", "declared_uses", models.JSONField(default=dict)),
        migrations.RunPython(declare_uses, migrations.RunPython.noop),
    ]
