import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="OneTimeCode",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("purpose", models.CharField(choices=[("sign-in", "Sign In"), ("pairing", "Pairing")], max_length=16)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Process",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("node", models.CharField(max_length=64)),
                ("host", models.CharField(max_length=255)),
                ("data_folder", models.CharField(blank=True, help_text="The id of its data folder.", max_length=32)),
                ("pid", models.PositiveIntegerField()),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("beat_at", models.DateTimeField()),
                (
                    "steady_since",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Since when it has missed no beat."
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "processes",
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(help_text="Who or what uses it. The journal shows this name.", max_length=200),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("browser", "browser: relays chats, and decides from the popup"),
                            ("api", "api: submits, asks and reads; never approves"),
                            ("operator", "operator: everything"),
                        ],
                        max_length=16,
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("revoked_at", models.DateTimeField(blank=True, editable=False, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=32)),
                ("subject", models.CharField(help_text="The id of the row that waits for the answer.", max_length=64)),
                (
                    "digest",
                    models.CharField(
                        help_text="A hash of the exact action. A grant covers nothing else.", max_length=64
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("granted", "Granted"),
                            ("used", "Used"),
                            ("denied", "Denied"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                            ("lapsed", "Lapsed"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("title", models.TextField()),
                ("detail", models.TextField(blank=True)),
                (
                    "format",
                    models.CharField(
                        choices=[("command", "Command"), ("diff", "Diff"), ("text", "Text")],
                        default="text",
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True, help_text="The rule or mode that asked.")),
                ("origin", models.TextField(blank=True, help_text="The conversation or host that it comes from.")),
                (
                    "choices",
                    models.JSONField(default=list, help_text="The ways to say yes, each with id, label and detail."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("decided_by", models.CharField(blank=True, max_length=255)),
                (
                    "note",
                    models.TextField(
                        blank=True, help_text="The person's reason for a denial, which goes to the model."
                    ),
                ),
            ],
            options={
                "permissions": [("decide_consent", "Can approve and deny")],
                "indexes": [
                    models.Index(fields=["state", "expires_at"], name="conductor_c_state_d40104_idx"),
                    models.Index(fields=["kind", "subject"], name="conductor_c_kind_a3054f_idx"),
                ],
            },
        ),
        migrations.CreateModel(
            name="JournalEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name="time"),
                ),
                ("event", models.CharField(max_length=64)),
                ("actor", models.CharField(blank=True, max_length=200)),
                ("subject", models.CharField(blank=True, max_length=64)),
                ("conversation", models.BigIntegerField(blank=True, db_index=True, null=True)),
                ("facts", models.JSONField(default=dict)),
            ],
            options={
                "verbose_name_plural": "journal entries",
                "indexes": [models.Index(fields=["event", "id"], name="conductor_j_event_f12127_idx")],
            },
        ),
    ]
