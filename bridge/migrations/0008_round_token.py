import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("bridge", "0007_selector_trials"),
        ("conductor", "0002_token_use_and_widening"),
    ]

    operations = [
        migrations.AddField(
            model_name="round",
            name="token",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="conductor.token",
            ),
        ),
    ]
