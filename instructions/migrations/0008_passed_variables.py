from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("instructions", "0007_news"),
    ]

    operations = [
        migrations.AddField(
            model_name="workspace",
            name="passed_variables",
            field=models.TextField(
                blank=True,
                default="",
                help_text="Secrets in the server's environment that commands get all the same: a name a line, or a glob such as AWS_*. Results still mask their values.",
            ),
        ),
    ]
