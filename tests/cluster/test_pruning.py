from datetime import UTC, datetime

from conductor.runtime import processes
from instructions.models import Checkpoint, Conversation, Instruction, Message, Workspace
from instructions.pipeline import undoing
from instructions.undo.recording import Recording
from instructions.workspaces.guarded import folder_of

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def test_a_full_undo_store_gives_up_only_the_checkpoints_that_it_holds(db, settings, monkeypatch, tmp_path):
    workspace = Workspace.objects.create(name="project", path=str(tmp_path))
    conversation = Conversation.objects.create(platform="test")
    message = Message.objects.create(conversation=conversation, typed_characters=1)
    for index, data_folder in enumerate(["there", "here"]):
        monkeypatch.setattr(processes, "current_data_folder", lambda name=data_folder: name)
        step = Instruction.objects.create(
            message=message, block_index=index, params={}, workspace=workspace, changes=True, finished_at=LONG_AGO
        )
        recording = Recording(step.pk, folder_of(workspace), ())
        (tmp_path / data_folder).touch()
        recording.finish()
    settings.CLUSTER = True
    monkeypatch.setattr(undoing, "STORE_BYTES", 0)

    undoing.prune_stores()

    assert [checkpoint.data_folder for checkpoint in Checkpoint.objects.all()] == ["there"]
