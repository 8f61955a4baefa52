"""The store stays within its limits, and never at the cost of what undo has just taken away."""

from datetime import timedelta

from django.utils import timezone

from instructions.models import Change, Checkpoint, Message
from instructions.pipeline.reviewing import message_diff
from instructions.purging import prune_messages
from instructions.undo import pruning
from tests.support.undoing import COMMIT, reasons, redo, undo

FILL = "head -c 90000 /dev/urandom > a"


def days_ago(days):
    return timezone.now() - timedelta(days=days)


def test_the_oldest_checkpoints_make_room_without_waiting_for_the_timer_and_say_so(project, monkeypatch):
    monkeypatch.setattr(pruning, "STORE_BYTES", 300_000)
    messages = [project.command(FILL) for _ in range(10)]
    assert 300_000 < pruning.sizes(project.workspace).checkpoint_bytes < 300_000 + 100_000
    assert reasons(undo(messages[0])) == {"a": "dropped"}
    assert message_diff(messages[0]).omitted == ("a",)
    assert undo(messages[-3], and_later=True).complete


def test_what_undo_keeps_outlasts_a_full_store_for_a_week(project, monkeypatch):
    message = project.command(f"mkdir x; cd x; echo a > a; {COMMIT}; head -c 200000 /dev/urandom > big")
    made = project.state()
    undo(message)
    project.command(FILL)
    monkeypatch.setattr(pruning, "STORE_BYTES", 0)
    with monkeypatch.context() as patch:
        patch.setattr(pruning, "KEPT_BYTES", 0)
        pruning.prune_stores()
    assert pruning.sizes(project.workspace).kept_bytes > 200_000
    assert redo(message).complete
    assert project.state().items() >= made.items()

    undo(message)
    Checkpoint.objects.exclude(undone_at=None).update(undone_at=days_ago(8))
    monkeypatch.setattr(pruning, "KEPT_BYTES", 0)
    pruning.prune_stores()
    sizes = pruning.sizes(project.workspace)
    assert (sizes.kept_bytes, sizes.checkpoint_bytes < 100_000) == (0, True)
    assert set(reasons(redo(message)).values()) == {"dropped"}


def test_retention_counts_from_the_undo_and_then_frees_everything(project):
    message = project.command(FILL)
    undo(message)
    project.command("true")
    Message.objects.update(created_at=days_ago(1000))
    prune_messages()
    assert list(Message.objects.all()) == [message]
    Checkpoint.objects.update(undone_at=days_ago(1000))
    prune_messages()
    pruning.prune_stores()
    assert not Change.with_folders.exists()
    assert pruning.sizes(project.workspace).checkpoint_bytes < 1000


def test_the_copy_of_an_unused_workspace_goes_with_retention(project, settings):
    project.shell(FILL)
    project.command("true")
    pruning.prune_stores()
    assert pruning.sizes(project.workspace).checkpoint_bytes > 90_000
    settings.RETENTION_DAYS = 0
    pruning.prune_stores()
    assert pruning.sizes(project.workspace).checkpoint_bytes < 1000
    assert undo(project.command("rm a")).restored == ("a",)


def test_pruning_spares_what_a_running_command_needs(project):
    project.put({"a": "old"})
    with project.running("./build") as message:
        project.shell("echo half > a")
        project.write("b", "b", chat=1)
        project.shell("rm a")
        pruning.prune_stores()
    assert (undo(message).complete, project.get("a")) == (True, b"old")
