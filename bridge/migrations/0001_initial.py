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
            name="HostRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("host", models.CharField(max_length=200)),
                ("folder", models.TextField(help_text="An absolute path. Likely secrets inside it still ask.")),
                (
                    "opens_workspace",
                    models.BooleanField(default=False, help_text="Also let a chat read a workspace in the folder."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
        ),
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
            name="Cycle",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("thread", models.CharField(db_index=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("asking", "Asking"),
                            ("ready", "Ready"),
                            ("dispatched", "Dispatched"),
                            ("done", "Done"),
                            ("limit", "Limit"),
                            ("stopped", "Stopped"),
                            ("failed", "Failed"),
                        ],
                        default="asking",
                        max_length=16,
                    ),
                ),
                ("number", models.PositiveIntegerField(default=1, verbose_name="rounds so far")),
                ("max_rounds", models.PositiveIntegerField()),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="instructions.conversation"),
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
                (
                    "sole_browser",
                    models.BigIntegerField(
                        blank=True, help_text="The one that has had every offer, if any.", null=True
                    ),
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
                        on_delete=django.db.models.deletion.CASCADE,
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
        migrations.CreateModel(
            name="Round",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "thread",
                    models.CharField(db_index=True, help_text="The name that it was asked under.", max_length=200),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sending", "Sending"),
                            ("sent", "Sent"),
                            ("answered", "Answered"),
                            ("failed", "Failed"),
                            ("killed", "Killed"),
                        ],
                        db_index=True,
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("task", models.TextField(blank=True)),
                ("context", models.TextField(blank=True)),
                ("attachments", models.JSONField(default=list, help_text="Manifests of the files that it uploads.")),
                (
                    "paths",
                    models.JSONField(default=list, help_text="Where the host read each file, or an empty string."),
                ),
                ("requested_model", models.CharField(blank=True, max_length=200)),
                ("host", models.CharField(blank=True, max_length=200)),
                ("folder", models.TextField(blank=True)),
                ("actor", models.CharField(max_length=255)),
                ("idempotency_key", models.CharField(blank=True, max_length=200)),
                ("task_digest", models.CharField(blank=True, max_length=64)),
                (
                    "connection",
                    models.CharField(blank=True, help_text="The socket that watches for the answer.", max_length=32),
                ),
                (
                    "look_at",
                    models.DateTimeField(
                        blank=True, help_text="When the browser is next asked for the answer.", null=True
                    ),
                ),
                ("looks", models.PositiveIntegerField(default=0)),
                ("recoveries", models.PositiveIntegerField(default=0)),
                (
                    "doubt",
                    models.CharField(
                        blank=True, help_text="What it fails with unless the answer is found.", max_length=32
                    ),
                ),
                ("deadline_at", models.DateTimeField(blank=True, null=True)),
                (
                    "abandoned",
                    models.BooleanField(default=False, help_text="It has ended, and its turn may yet be answered."),
                ),
                ("reply", models.TextField(blank=True)),
                ("via", models.CharField(blank=True, max_length=16)),
                ("model", models.CharField(blank=True, max_length=200)),
                (
                    "identity",
                    models.CharField(
                        choices=[("MATCH", "MATCH"), ("MISMATCH", "MISMATCH"), ("UNKNOWN", "UNKNOWN")],
                        default="UNKNOWN",
                        max_length=16,
                    ),
                ),
                ("error_code", models.CharField(blank=True, max_length=32)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("collected_at", models.DateTimeField(blank=True, null=True)),
                ("erased", models.BooleanField(default=False)),
                (
                    "consent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="conductor.consent",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="instructions.conversation"),
                ),
                (
                    "cycle",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rounds",
                        to="bridge.cycle",
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        blank=True,
                        help_text="Its envelope.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="bridge.delivery",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        blank=True,
                        help_text="The latest reply with blocks.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="instructions.message",
                    ),
                ),
                (
                    "messages",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Every reply that it got.",
                        related_name="rounds",
                        to="instructions.message",
                    ),
                ),
                (
                    "step",
                    models.ForeignKey(
                        blank=True,
                        help_text="The block that asked.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="rounds",
                        to="instructions.instruction",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        blank=True,
                        help_text="What it asks to open.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="instructions.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Orphan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("adopted", "Adopted"),
                            ("dismissed", "Dismissed"),
                            ("found", "Found"),
                        ],
                        db_index=True,
                        default="open",
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("round", models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="bridge.round")),
            ],
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "caller",
                    models.ForeignKey(
                        blank=True,
                        help_text="The chat that consults it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="instructions.conversation",
                    ),
                ),
                (
                    "conversation",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="instructions.conversation"),
                ),
                (
                    "taught",
                    models.ForeignKey(
                        blank=True,
                        help_text="The workspace whose primer it has been sent.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="instructions.workspace",
                    ),
                ),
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
        migrations.AddIndex(
            model_name="round",
            index=models.Index(condition=models.Q(("erased", False)), fields=["collected_at"], name="unerased_rounds"),
        ),
        migrations.AddConstraint(
            model_name="round",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("idempotency_key",),
                name="one_round_a_key",
            ),
        ),
    ]
