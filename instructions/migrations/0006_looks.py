from django.db import migrations, models


def declare_several_paths(apps, schema_editor):
    steps = apps.get_model("instructions", "Instruction").objects.using(schema_editor.connection.alias)
    steps.filter(tool="files/read").exclude(target__startswith="mcp.").update(
        declared_uses={"reads": ["path", "paths"]}
    )


class Migration(migrations.Migration):
    dependencies = [("instructions", "0005_seen_files_and_dropped_output")]

    operations = [
        migrations.AddField("instruction", "looks", models.BooleanField(default=False)),
        migrations.RunPython(declare_several_paths, migrations.RunPython.noop),
    ]
