"""Release 0.1.0 marked a message as undone even when its undo had kept every file."""

import json

import pytest
from django.utils import timezone

from instructions.models import Change, Checkpoint
from instructions.undo.store import opened
from tests.support.undoing import reasons, redo, undo


def old_write(project, content):
    """A command that writes `v`, with its checkpoint as that release stored it."""

    def snapshot():
        with opened(project.folder) as store:
            tree = store.put(b"100644 v\0" + bytes.fromhex(store.put(project.get("v"))))
            notes = {"tree": tree, "ignored": {}, "skipped": {}, "empty": [], "private": {}, "absent": []}
            return store.put(b"\n\n" + json.dumps(notes).encode())

    before, message = snapshot(), project.command(f"printf {content} > v")
    Change.with_folders.filter(checkpoint__instruction__message=message).delete()
    Checkpoint.objects.filter(instruction__message=message).update(before=before, after=snapshot())
    return message


def old_undo(project, message, leaving):
    project.put({"v": leaving})
    Checkpoint.objects.filter(instruction__message=message).update(undone_at=timezone.now())


@pytest.fixture
def messages(project):
    project.put({"v": "v0"})
    return [old_write(project, f"v{number}") for number in (1, 2, 3)]


@pytest.mark.parametrize("later_undone", [False, True])
def test_an_undo_that_kept_its_file_can_be_tried_again(project, messages, later_undone):
    old_undo(project, messages[0], "v3")
    if later_undone:
        old_undo(project, messages[2], "v2")
        old_undo(project, messages[1], "v1")
    else:
        assert reasons(undo(messages[0])) == {"v": "changed"}
    assert (undo(messages[0], and_later=True).complete, project.get("v")) == (True, b"v0")


def test_undos_that_worked_one_after_another_can_all_be_redone(project, messages):
    for number in (2, 1, 0):
        old_undo(project, messages[number], f"v{number}")
    assert (redo(messages[0], and_later=True).complete, project.get("v")) == (True, b"v3")


@pytest.mark.parametrize("upgraded", [False, True])
def test_an_undo_that_worked_counts_although_a_later_step_changed_the_file(project, messages, upgraded):
    old_undo(project, messages[2], "v2")
    later = project.write("v", "v4") if upgraded else old_write(project, "v4")
    assert undo(messages[2]).note == "This message has already been undone."
    assert (undo(later).complete, redo(messages[2]).complete, project.get("v")) == (True, True, b"v3")
