import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import instructions.artifacts.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("conductor", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="McpServer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        help_text="Chats call it as @mcp.NAME. Rules refer to it by this name, so it cannot be changed later.",
                        max_length=60,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9_-]*\\Z", "A name has lower-case letters, digits, - and _."
                            )
                        ],
                    ),
                ),
                ("enabled", models.BooleanField(default=True, help_text="A server that is off is hidden from chats.")),
                (
                    "command",
                    models.TextField(
                        blank=True, help_text="The program alone, such as npx. It runs outside the sandbox."
                    ),
                ),
                ("args", models.JSONField(blank=True, default=list, verbose_name="arguments")),
                ("env", models.JSONField(blank=True, default=dict, verbose_name="environment")),
                (
                    "cwd",
                    models.TextField(
                        blank=True,
                        help_text="Where it starts. Without one, in your home folder.",
                        verbose_name="folder",
                    ),
                ),
                (
                    "url",
                    models.TextField(
                        blank=True,
                        help_text="Its Streamable HTTP address, which often ends in /mcp.",
                        verbose_name="URL",
                    ),
                ),
                ("headers", models.JSONField(blank=True, default=dict)),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=120,
                        help_text="Seconds that one call may take, up to 3,600.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="time limit",
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("tools", models.JSONField(blank=True, editable=False, null=True)),
                ("problem", models.TextField(blank=True, editable=False)),
                ("last_output", models.TextField(blank=True, editable=False)),
                ("checked_at", models.DateTimeField(blank=True, editable=False, null=True)),
            ],
            options={
                "verbose_name": "MCP server",
            },
        ),
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("platform", models.CharField(max_length=200)),
                ("site_id", models.CharField(blank=True, max_length=200, verbose_name="the site's id")),
                (
                    "page_key",
                    models.CharField(blank=True, help_text="Names a new chat until it has an id.", max_length=200),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "person_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="a person last wrote"),
                ),
                ("automatic_turns", models.PositiveIntegerField(default=0)),
                ("failure_digest", models.CharField(blank=True, max_length=64)),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, help_text="How often in a row the same message has failed."),
                ),
                (
                    "rewound",
                    models.BooleanField(
                        default=False, help_text="The next answer replaces one that changed something."
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["platform", "site_id", "page_key"], name="instruction_platfor_7c296a_idx")
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("site_id", ""), _negated=True),
                        fields=("platform", "site_id"),
                        name="one_row_an_id",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("site_id", ""), models.Q(("page_key", ""), _negated=True)),
                        fields=("platform", "page_key"),
                        name="one_row_a_page",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Binding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "mode",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("read-only", "read-only: changes are denied"),
                            ("ask", "ask: changes wait for you"),
                            ("auto", "auto: changes run, in the sandbox"),
                        ],
                        help_text="Leave empty to follow the workspace's mode.",
                        max_length=16,
                    ),
                ),
                (
                    "nodes",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="The other machines that it may reach: node names, and pool.NAME.",
                    ),
                ),
                (
                    "principal",
                    models.CharField(
                        blank=True, help_text="A hash of the account's id.", max_length=200, verbose_name="account"
                    ),
                ),
                (
                    "identity",
                    models.CharField(
                        choices=[("MATCH", "MATCH"), ("MISMATCH", "MISMATCH"), ("UNKNOWN", "UNKNOWN")],
                        default="UNKNOWN",
                        editable=False,
                        max_length=16,
                    ),
                ),
                (
                    "strict",
                    models.BooleanField(default=False, help_text="Also stop while the signed-in account is unknown."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "conversation",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="instructions.conversation"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DedupeKey",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("loose_key", models.CharField(help_text="The same, with an empty conversation id.", max_length=64)),
                ("message", models.BigIntegerField(blank=True, null=True)),
            ],
            options={
                "indexes": [models.Index(fields=["loose_key"], name="instruction_loose_k_84e442_idx")],
            },
        ),
        migrations.CreateModel(
            name="Instruction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("block_index", models.PositiveSmallIntegerField()),
                ("target", models.CharField(max_length=200)),
                ("tool", models.CharField(max_length=200)),
                ("params", models.JSONField()),
                ("dedupe_key", models.CharField(max_length=64)),
                ("node", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("denied", "Denied"),
                            ("skipped", "Skipped"),
                            ("interrupted", "Interrupted"),
                        ],
                        max_length=16,
                    ),
                ),
                ("changes", models.BooleanField(help_text="Whether it may change anything.")),
                ("decision", models.TextField(help_text="What policy said, and by which rule.")),
                (
                    "fingerprint",
                    models.CharField(blank=True, help_text="The file as the person was shown it.", max_length=200),
                ),
                ("checkpoint_error", models.TextField(blank=True, help_text="Why it cannot be undone.")),
                ("cancelled", models.BooleanField(default=False)),
                (
                    "result",
                    models.TextField(
                        blank=True, help_text="Masked. Of a long one, the head and tail; `output` is the whole."
                    ),
                ),
                ("result_characters", models.PositiveIntegerField(default=0)),
                (
                    "output",
                    models.JSONField(
                        blank=True, help_text="The manifest of the artifact with the whole result.", null=True
                    ),
                ),
                (
                    "attachments",
                    models.JSONField(default=list, help_text="Manifests of the files that the tool returned."),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "dispatched_at",
                    models.DateTimeField(blank=True, help_text="When it was last handed to the worker.", null=True),
                ),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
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
                    "process",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="conductor.process",
                    ),
                ),
            ],
            options={
                "ordering": ["message_id", "block_index"],
            },
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("before", models.CharField(max_length=200)),
                (
                    "after",
                    models.CharField(
                        blank=True, help_text="Empty while the step runs, and after a crash.", max_length=200
                    ),
                ),
                (
                    "changes",
                    models.JSONField(
                        default=list, help_text="The first of the changed files, each with path and kind."
                    ),
                ),
                ("change_count", models.PositiveIntegerField(default=0)),
                (
                    "data_folder",
                    models.CharField(
                        blank=True, help_text="The id of the one that holds the snapshots.", max_length=32
                    ),
                ),
                ("undone_at", models.DateTimeField(blank=True, null=True)),
                (
                    "instruction",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="instructions.instruction"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(choices=[("browser", "Browser"), ("api", "Api")], max_length=16)),
                (
                    "site_id",
                    models.CharField(blank=True, help_text="The conversation id that it came with.", max_length=200),
                ),
                ("assistant_message_id", models.CharField(max_length=200)),
                (
                    "raw_text",
                    models.TextField(blank=True, help_text="Not stored for a conversation that is not bound."),
                ),
                (
                    "via",
                    models.CharField(
                        choices=[("stream", "Stream"), ("dom", "Dom"), ("history", "History"), ("delayed", "Delayed")],
                        default="stream",
                        max_length=16,
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("ignored", "Ignored"),
                            ("rejected", "Rejected"),
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                        ],
                        max_length=16,
                    ),
                ),
                ("errors", models.JSONField(default=list)),
                (
                    "continued",
                    models.BooleanField(default=False, help_text="Its first blocks came earlier, under the same id."),
                ),
                (
                    "rewound",
                    models.BooleanField(default=False, help_text="It replaces an answer that had changed something."),
                ),
                ("stale", models.BooleanField(default=False, help_text="The person moved on before it was finished.")),
                ("typed_characters", models.PositiveIntegerField(help_text="How long its reply may be.")),
                ("reply", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "settled_at",
                    models.DateTimeField(blank=True, help_text="When it left its conversation's queue.", null=True),
                ),
                (
                    "conversation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="instructions.conversation"),
                ),
            ],
            options={
                "permissions": [("steer_message", "Can run, cancel, undo, pause and resume")],
            },
        ),
        migrations.AddField(
            model_name="instruction",
            name="message",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="steps", to="instructions.message"
            ),
        ),
        migrations.CreateModel(
            name="Artifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(default=instructions.artifacts.models.new_key, max_length=12, unique=True)),
                ("name", models.CharField(max_length=255)),
                ("media_type", models.CharField(max_length=255)),
                ("size", models.PositiveBigIntegerField()),
                ("sha256", models.CharField(max_length=64)),
                ("data", models.BinaryField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="instructions.conversation"),
                ),
                (
                    "message",
                    models.ForeignKey(
                        blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, to="instructions.message"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UndoRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                (
                    "expires_at",
                    models.DateTimeField(help_text="After this nobody waits for it, so it must not be started."),
                ),
                ("restored", models.JSONField(default=list)),
                ("kept", models.JSONField(default=list)),
                ("error", models.TextField(blank=True)),
                (
                    "checkpoint",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="instructions.checkpoint"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        help_text="How the popup, scripts and commands call it.",
                        max_length=200,
                        unique=True,
                        validators=[django.core.validators.RegexValidator("^[^\\x00-\\x1f\\x7f]+\\Z")],
                    ),
                ),
                (
                    "path",
                    models.CharField(help_text="The folder that tools work in, as an absolute path.", max_length=4096),
                ),
                ("node", models.CharField(default="conductor", editable=False, max_length=64)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("read-only", "read-only: changes are denied"),
                            ("ask", "ask: changes wait for you"),
                            ("auto", "auto: changes run, in the sandbox"),
                        ],
                        default="ask",
                        help_text="For chats that have no mode of their own.",
                        max_length=16,
                    ),
                ),
                ("is_default", models.BooleanField(default=False, editable=False, verbose_name="default")),
                (
                    "readable_folders",
                    models.TextField(
                        blank=True,
                        help_text="Folders in your home folder that commands may also read: an absolute path a line.",
                    ),
                ),
                (
                    "trust_unsandboxed",
                    models.BooleanField(
                        default=False,
                        help_text="Where no sandbox works, let auto run commands anyway. They can then do all that you can.",
                        verbose_name="trust commands without a sandbox",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("node", "path"), name="one_workspace_a_folder"),
                    models.UniqueConstraint(
                        condition=models.Q(("is_default", True)), fields=("is_default",), name="one_default"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="PolicyRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "effect",
                    models.CharField(
                        choices=[("allow", "allow"), ("ask", "ask"), ("deny", "deny")],
                        help_text="Deny beats ask beats allow, and a rule beats the mode. Read-only never changes anything.",
                        max_length=8,
                    ),
                ),
                (
                    "tool",
                    models.CharField(
                        help_text="A tool, such as exec or files/write, or a glob: files/*.", max_length=200
                    ),
                ),
                (
                    "target",
                    models.CharField(default="conductor", help_text="A target, or a glob: mcp.*.", max_length=200),
                ),
                (
                    "pattern",
                    models.TextField(
                        blank=True,
                        help_text="A command prefix (git status) or a path glob (docs/**). Empty matches every use.",
                    ),
                ),
                (
                    "looking",
                    models.BooleanField(
                        default=False,
                        help_text="Allow the command in every mode, but only in the sandbox with the workspace read-only.",
                        verbose_name="looking only",
                    ),
                ),
                ("network", models.BooleanField(default=False, help_text="Also allow the command to use the network.")),
                (
                    "unsandboxed",
                    models.BooleanField(default=False, help_text="Also allow the command to run outside the sandbox."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "binding",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave empty for every chat.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="instructions.binding",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        blank=True,
                        help_text="Leave empty for every workspace.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="instructions.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64, unique=True)),
                ("pools", models.JSONField(blank=True, default=list)),
                (
                    "seen_at",
                    models.DateTimeField(help_text="When a process of it last joined, or last beat before it ended."),
                ),
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="instructions.workspace"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="message",
            name="workspace",
            field=models.ForeignKey(
                blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, to="instructions.workspace"
            ),
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("command", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("exited", "Exited"),
                            ("stopped", "Stopped"),
                            ("lost", "Lost"),
                        ],
                        db_index=True,
                        default="running",
                        max_length=16,
                    ),
                ),
                ("exit_code", models.IntegerField(blank=True, null=True)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(blank=True, help_text="When its last process was gone.", null=True)),
                ("tail", models.BinaryField(default=bytes, help_text="The end of its output, as it was written.")),
                ("output_bytes", models.BigIntegerField(default=0, help_text="The size of all its output.")),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="instructions.conversation"
                    ),
                ),
                (
                    "process",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="conductor.process",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="instructions.workspace"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="instruction",
            name="workspace",
            field=models.ForeignKey(
                blank=True,
                help_text="Where it runs.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                to="instructions.workspace",
            ),
        ),
        migrations.AddField(
            model_name="binding",
            name="workspace",
            field=models.ForeignKey(
                blank=True,
                help_text="Without one, the chat's instructions never run.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="instructions.workspace",
            ),
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.CharField(max_length=32)),
                ("text", models.TextField(help_text="What happened and what to do, for the person.")),
                ("until_person_writes", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="instructions.conversation",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("conversation", "reason"), name="one_hold_a_reason")],
            },
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("settled_at", None)), fields=["conversation", "id"], name="unsettled_messages"
            ),
        ),
        migrations.AddIndex(
            model_name="instruction",
            index=models.Index(fields=["state", "finished_at"], name="instruction_state_11d4b5_idx"),
        ),
    ]
