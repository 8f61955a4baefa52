from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("instructions", "0015_output_so_far"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="seenfile",
            index=models.Index(fields=["conversation", "workspace", "seen_at"], name="instruction_convers_ff8b2c_idx"),
        ),
    ]
