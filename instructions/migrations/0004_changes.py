import django.db.models.deletion
from django.db import migrations, models


def list_changes(apps, schema_editor):
    """For showing only. The process that holds the snapshots replaces these rows with ones that can be undone."""
    Change = apps.get_model("instructions", "Change")
    for checkpoint in apps.get_model("instructions", "Checkpoint").objects.iterator():
        state = "undone" if checkpoint.undone_at else "applied"
        Change.objects.bulk_create(Change(checkpoint=checkpoint, state=state, **one) for one in checkpoint.changes)


class Migration(migrations.Migration):
    dependencies = [
        ("instructions", "0003_codes_and_uses"),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField(help_text="As it is shown.")),
                ("raw_path", models.BinaryField(default=b"")),
                ("kind", models.CharField(max_length=16)),
                ("old", models.JSONField(default=list)),
                (
                    "new",
                    models.JSONField(
                        default=list, help_text="Null while a file tool runs, and after a crash.", null=True
                    ),
                ),
                ("doubt", models.CharField(blank=True, help_text="Why it may be someone else's.", max_length=16)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("applied", "Applied"),
                            ("undoing", "Undoing"),
                            ("undone", "Undone"),
                            ("redoing", "Redoing"),
                            ("kept", "Kept"),
                            ("lost", "Lost"),
                        ],
                        default="applied",
                        max_length=16,
                    ),
                ),
                ("reason", models.CharField(blank=True, help_text="Why the last undo or redo left it.", max_length=16)),
                (
                    "displaced",
                    models.JSONField(blank=True, help_text="What undo took away, and redo brings back.", null=True),
                ),
                ("kept_bytes", models.BigIntegerField(default=0)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.RemoveField(
            model_name="undorequest",
            name="kept",
        ),
        migrations.RemoveField(
            model_name="undorequest",
            name="restored",
        ),
        migrations.AddField(
            model_name="checkpoint",
            name="gap",
            field=models.TextField(blank=True, help_text="What it lacks, as the model was told."),
        ),
        migrations.AddField(
            model_name="checkpoint",
            name="snapshot",
            field=models.CharField(blank=True, max_length=40),
        ),
        migrations.AddField(
            model_name="undorequest",
            name="report",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="undorequest",
            name="process",
            field=models.BigIntegerField(blank=True, help_text="The one that took it.", null=True),
        ),
        migrations.AddField(
            model_name="undorequest",
            name="order",
            field=models.JSONField(default=dict),
        ),
        migrations.AlterField(
            model_name="checkpoint",
            name="after",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AlterField(
            model_name="checkpoint",
            name="before",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AlterField(
            model_name="checkpoint",
            name="changes",
            field=models.JSONField(default=list),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(fields=["snapshot"], name="instruction_snapsho_4f7909_idx"),
        ),
        migrations.AddField(
            model_name="change",
            name="checkpoint",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="files", to="instructions.checkpoint"
            ),
        ),
        migrations.RunPython(list_changes, migrations.RunPython.noop),
    ]
