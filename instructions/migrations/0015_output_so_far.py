from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("instructions", "0014_fold_stored_text"),
    ]

    operations = [
        migrations.AddField(
            model_name="instruction",
            name="output_so_far",
            field=models.TextField(blank=True, help_text="Masked. The end of its output, while it runs."),
        ),
    ]
