import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import bridge.browsers.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("conductor", "0001_initial"),
        ("instructions", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Site",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("platform", models.CharField(help_text="chatgpt, gemini or claude.", max_length=200, unique=True)),
                (
                    "selectors",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='Tried before the extension\'s own, by control: {"composer": ["#prompt"], "send": ["button.go"]}.',
                        validators=[bridge.browsers.models.validate_selectors],
                    ),
                ),
                (
                    "send_gap_ms",
                    models.PositiveIntegerField(
                        default=1000,
                        help_text="The least time between two automatic sends, in milliseconds.",
                        validators=[django.core.validators.MaxValueValidator(600000)],
                        verbose_name="gap between sends",
                    ),
                ),
                (
                    "typed_characters",
                    models.PositiveIntegerField(
                        default=8000,
                        help_text="The longest reply that is typed. The rest is paged, or attached when over four times this.",
                        validators=[
                            django.core.validators.MinValueValidator(2000),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                    ),
                ),
                ("unreadable_transport", models.CharField(blank=True, editable=False, max_length=200)),
                ("unreadable_at", models.DateTimeField(blank=True, editable=False, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Browser",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("client_id", models.CharField(editable=False, max_length=200)),
                ("name", models.CharField(blank=True, help_text="What the console calls it.", max_length=200)),
                (
                    "version",
                    models.CharField(blank=True, editable=False, max_length=200, verbose_name="extension version"),
                ),
                (
                    "connection",
                    models.CharField(blank=True, editable=False, help_text="Names its newest socket.", max_length=32),
                ),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "process",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        help_text="Set while it is connected.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="conductor.process",
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        editable=False, on_delete=django.db.models.deletion.CASCADE, to="conductor.token"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Its id, as browsers and scripts know it.", unique=True
                    ),
                ),
                ("body", models.TextField()),
                ("attachments", models.JSONField(default=list)),
                (
                    "text_only_body",
                    models.TextField(blank=True, help_text="What is typed instead when an upload fails."),
                ),
                ("opens_tab", models.BooleanField(default=False)),
                ("model", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("offered", "Offered"),
                            ("held", "Held"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("uncertain", "Uncertain"),
                            ("dropped", "Dropped"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("reason", models.CharField(blank=True, max_length=200)),
                (
                    "withheld",
                    models.BooleanField(default=False, help_text="It is out of the queue until a person retries it."),
                ),
                (
                    "confirmed",
                    models.BooleanField(default=False, help_text="A person has said that it is not in the chat."),
                ),
                ("attempt", models.PositiveIntegerField(default=0)),
                ("unanswered", models.PositiveIntegerField(default=0, help_text="Offers since the last receipt.")),
                (
                    "connection",
                    models.CharField(blank=True, help_text="The socket that it was last offered to.", max_length=32),
                ),
                ("turn_id", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                (
                    "conversation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="instructions.conversation"),
                ),
                (
                    "message",
                    models.ForeignKey(
                        blank=True,
                        help_text="What it replies to.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="instructions.message",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Presence",
            fields=[
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="instructions.conversation",
                    ),
                ),
                ("connection", models.CharField(max_length=32)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="reported")),
                ("browser", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="bridge.browser")),
            ],
        ),
        migrations.AddConstraint(
            model_name="browser",
            constraint=models.UniqueConstraint(fields=("token", "client_id"), name="one_row_a_browser"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["state", "conversation"], name="bridge_deli_state_ce5487_idx"),
        ),
    ]
