from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("instructions", "0010_limits_and_terminals"),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="hidden_globs",
            field=models.JSONField(blank=True, default=list, help_text="What its sandbox hides, by rules for reading."),
        ),
    ]
