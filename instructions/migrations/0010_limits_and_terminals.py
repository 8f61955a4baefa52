import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("instructions", "0009_network_and_ports"),
    ]

    operations = [
        migrations.AddField(
            model_name="instruction",
            name="allows_typing",
            field=models.BooleanField(default=False, help_text="Its approval also covers input to its job."),
        ),
        migrations.AddField(
            model_name="job",
            name="cwd",
            field=models.TextField(default=".", help_text="Where it started, relative to the workspace."),
        ),
        migrations.AddField(
            model_name="job",
            name="network",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="job",
            name="overrun",
            field=models.JSONField(blank=True, help_text="The limit that it went over.", null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="sandbox",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="job",
            name="terminal",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="job",
            name="typed",
            field=models.TextField(blank=True, default="", help_text="All that was typed into its terminal."),
        ),
        migrations.AddField(
            model_name="job",
            name="typing_allowed",
            field=models.BooleanField(default=False, help_text="A person let its chat type into it unasked."),
        ),
        migrations.AddField(
            model_name="workspace",
            name="memory_limit_mb",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="For a command or job, with all its processes. Leave it empty for half of the machine's memory.",
                null=True,
                validators=[django.core.validators.MinValueValidator(32)],
                verbose_name="memory limit (MB)",
            ),
        ),
        migrations.AddField(
            model_name="workspace",
            name="process_limit",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="How many processes a command or job may have at once. Leave it empty for 1,024.",
                null=True,
                validators=[django.core.validators.MinValueValidator(8)],
            ),
        ),
        migrations.AddField(
            model_name="workspace",
            name="temp_limit_mb",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="For the sandbox's temp folder, which this workspace's commands share. Leave it empty for 10 GB.",
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="temp space limit (MB)",
            ),
        ),
    ]
