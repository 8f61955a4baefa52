from django.db import migrations, models


def keep_every_choice(apps, schema_editor):
    """Whoever could approve could also save a rule or switch to auto, and still can."""
    permissions = apps.get_model("auth", "Permission").objects
    for decide in permissions.filter(codename="decide_consent", content_type__app_label="conductor"):
        widen, _ = permissions.get_or_create(
            codename="widen_consent",
            content_type=decide.content_type,
            defaults={"name": "Can approve for more than this once"},
        )
        widen.user_set.add(*decide.user_set.all())
        widen.group_set.add(*decide.group_set.all())


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("contenttypes", "0002_remove_content_type_name"),
        ("conductor", "0001_initial"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="consent",
            options={
                "permissions": [
                    ("decide_consent", "Can approve and deny"),
                    ("widen_consent", "Can approve for more than this once"),
                ]
            },
        ),
        migrations.AddField(
            model_name="token",
            name="prefix",
            field=models.CharField(blank=True, editable=False, help_text="The start of its secret.", max_length=16),
        ),
        migrations.AddField(
            model_name="token",
            name="used_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.RunPython(keep_every_choice, migrations.RunPython.noop),
    ]
