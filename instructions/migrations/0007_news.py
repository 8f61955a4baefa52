import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models


def spend_ended_jobs(apps: Apps, editor: object) -> None:
    """Jobs that ended before there was news are not announced now."""
    item = apps.get_model("instructions", "NewsItem")
    ended = apps.get_model("instructions", "Job").objects.exclude(ended_at=None).values_list("pk", "conversation")
    item.objects.bulk_create(
        item(kind="job_ended", job_id=job, conversation_id=chat, is_spent=True) for job, chat in ended
    )


class Migration(migrations.Migration):
    dependencies = [
        ("instructions", "0006_looks"),
    ]

    operations = [
        migrations.CreateModel(
            name="NewsItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("undone", "Undone"),
                            ("redone", "Redone"),
                            ("job_ended", "Job Ended"),
                            ("file_changed", "File Changed"),
                            ("file_gone", "File Gone"),
                            ("unanswered", "Unanswered"),
                        ],
                        max_length=16,
                    ),
                ),
                ("paths", models.JSONField(default=list)),
                ("path_count", models.PositiveIntegerField(default=0)),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("is_spent", models.BooleanField(default=False)),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="instructions.conversation"
                    ),
                ),
                (
                    "file",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="news",
                        to="instructions.seenfile",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="instructions.job"
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="instructions.message",
                    ),
                ),
                (
                    "told_in",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="instructions.message",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RunPython(spend_ended_jobs, migrations.RunPython.noop),
    ]
