from django.db import migrations, models
from django.db.models import Case, F, OuterRef, Subquery, Value, When
from django.db.models.functions import Coalesce, NullIf, Substr
from django.utils import timezone

from bridge.checks.models import new_nonce

VERDICTS = [
    ("exact", "exactly as typed"),
    ("padded", "with invisible characters added"),
    ("escaped", "as escaped Markdown"),
    ("cut", "cut short"),
    ("altered", "with its text changed"),
]
CHECK_STATES = [("running", "Running"), ("passed", "Passed"), ("failed", "Failed"), ("stopped", "Stopped")]
ANSWERS = [
    ("expected", "Expected"),
    ("incomplete", "Incomplete"),
    ("no_answer", "Overdue"),
    ("person_took_over", "Taken Over"),
    ("unwanted", "Unwanted"),
    ("unwanted_taken_over", "Unwanted Taken Over"),
    ("closed", "Closed"),
]
TEXTS = [("uncollected", "Uncollected"), ("collected", "Collected"), ("erased", "Erased")]
# The errors that said more than their code does, by the words that came before that detail.
OPENINGS = {
    "denied": "The person did not allow it: ",
    "not_sent": "Its turn could not be sent, so ask again. ",
    "unattended": "It needed the person, who did not come in time. ",
}


def name_states(apps, schema_editor):
    # One UPDATE a table: after a second one to the same row, PostgreSQL refuses to alter it in this transaction.
    rounds = apps.get_model("bridge", "Round").objects
    details = [When(error_code=code, then=Substr("error_detail", len(text) + 1)) for code, text in OPENINGS.items()]
    rounds.update(
        answer_state=Case(
            When(abandoned=True, doubt="person_took_over", then=Value("unwanted_taken_over")),
            When(abandoned=True, then=Value("unwanted")),
            When(state__in=["answered", "failed", "killed"], then=Value("closed")),
            When(doubt="", then=Value("expected")),
            default=F("doubt"),
        ),
        text_state=Case(
            When(erased=True, then=Value("erased")),
            When(collected_at=None, then=Value("uncollected")),
            default=Value("collected"),
        ),
        error_detail=Case(*details, default=Value(""), output_field=models.TextField()),
    )
    # A cycle's error was that of its last round or, if that round was answered, that the answer was empty.
    last = rounds.filter(cycle=OuterRef("pk")).order_by("-pk")[:1]
    apps.get_model("bridge", "Cycle").objects.exclude(error_detail="").update(
        error_code=Coalesce(NullIf(Subquery(last.values("error_code")), Value("")), Value("empty_answer")),
        error_detail=Coalesce(Subquery(last.values("error_detail")), Value(""), output_field=models.TextField()),
    )


class Migration(migrations.Migration):
    dependencies = [("bridge", "0001_initial"), ("instructions", "0002_starter_rules")]

    operations = [
        migrations.AddField(
            "browser",
            "features",
            models.JSONField(default=list, editable=False, help_text="As its last hello listed them."),
        ),
        migrations.AddField(
            "browser",
            "platforms",
            models.JSONField(default=list, editable=False, help_text="The sites that its last hello listed."),
        ),
        migrations.AddField("delivery", "verdict", models.CharField(blank=True, choices=VERDICTS, max_length=16)),
        migrations.CreateModel(
            "Alteration",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("turn_id", models.CharField(max_length=200)),
                ("verdict", models.CharField(choices=VERDICTS, max_length=16)),
                ("is_told", models.BooleanField(default=False, help_text="A later turn tells the model of it.")),
                ("created_at", models.DateTimeField(db_index=True, default=timezone.now)),
                ("conversation", models.ForeignKey("instructions.conversation", models.CASCADE)),
                ("told_in", models.ForeignKey("bridge.delivery", models.SET_NULL, null=True, related_name="+")),
            ],
            options={"default_permissions": ()},
        ),
        migrations.AddConstraint(
            "alteration", models.UniqueConstraint(fields=["conversation", "turn_id"], name="one_alteration_a_turn")
        ),
        migrations.CreateModel(
            "SiteCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("platform", models.CharField(max_length=200)),
                ("state", models.CharField(choices=CHECK_STATES, default="running", max_length=16)),
                ("results", models.JSONField(help_text="Each stage's code, which is empty until it is known.")),
                ("turn", models.PositiveSmallIntegerField(default=1, help_text="The message under way, from 1.")),
                ("held_for", models.CharField(blank=True, help_text="Why the browser holds it back.", max_length=200)),
                ("due_at", models.DateTimeField(default=timezone.now, help_text="When the check stops waiting.")),
                ("nonce", models.CharField(default=new_nonce, help_text="The words to be repeated.", max_length=32)),
                ("created_at", models.DateTimeField(default=timezone.now)),
                (
                    "conversation",
                    models.OneToOneField(
                        "instructions.conversation", models.SET_NULL, null=True, related_name="site_check"
                    ),
                ),
                ("delivery", models.ForeignKey("bridge.delivery", models.SET_NULL, null=True, related_name="+")),
            ],
            options={"default_permissions": ()},
        ),
        migrations.AddConstraint(
            "sitecheck",
            models.UniqueConstraint(condition=models.Q(state="running"), fields=["platform"], name="one_check_a_site"),
        ),
        migrations.RenameField("round", "error", "error_detail"),
        migrations.RenameField("cycle", "error", "error_detail"),
        migrations.AddField("cycle", "error_code", models.CharField(blank=True, max_length=32)),
        migrations.AddField(
            "round", "answer_state", models.CharField(choices=ANSWERS, default="expected", max_length=32)
        ),
        migrations.AddField(
            "round", "text_state", models.CharField(choices=TEXTS, default="uncollected", max_length=16)
        ),
        migrations.RunPython(name_states, migrations.RunPython.noop),
        migrations.RemoveIndex("round", "unerased_rounds"),
        migrations.RemoveField("round", "abandoned"),
        migrations.RemoveField("round", "doubt"),
        migrations.RemoveField("round", "erased"),
        migrations.AddIndex("round", models.Index(fields=["text_state", "collected_at"], name="rounds_to_erase")),
    ]
