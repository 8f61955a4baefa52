import django.core.validators
from django.apps.registry import Apps
from django.db import migrations, models

OLD_DEFAULT = 8000


def clear_stored_defaults(apps: Apps, editor: object) -> None:
    """0.1.0 stored its default in every row, also in one that only held a selector or a warning."""
    apps.get_model("bridge", "Site").objects.filter(typed_characters=OLD_DEFAULT).update(typed_characters=None)


def store_defaults(apps: Apps, editor: object) -> None:
    apps.get_model("bridge", "Site").objects.filter(typed_characters=None).update(typed_characters=OLD_DEFAULT)


class Migration(migrations.Migration):
    dependencies = [("bridge", "0002_checks_and_round_states")]

    operations = [
        migrations.AddField(
            model_name="site",
            name="learned_characters",
            field=models.PositiveIntegerField(
                blank=True, editable=False, help_text="The budget since the site refused or cut a turn.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="site",
            name="typed_characters",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="The longest turn that is typed. Leave it empty, and Conductor finds what the site takes.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(2000),
                    django.core.validators.MaxValueValidator(100000),
                ],
            ),
        ),
        migrations.RunPython(clear_stored_defaults, store_defaults),
    ]
