import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conductor", "0002_token_use_and_widening"),
        ("instructions", "0012_chat_names"),
    ]

    operations = [
        migrations.CreateModel(
            name="StepWords",
            fields=[
                (
                    "step",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="words",
                        serialize=False,
                        to="instructions.instruction",
                    ),
                ),
                ("folded", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="change",
            name="folded_path",
            field=models.TextField(default="", help_text="As a search compares it."),
        ),
        migrations.AddField(
            model_name="message",
            name="token",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="conductor.token",
            ),
        ),
    ]
