from conductor.runtime import processes
from instructions.models import Change
from instructions.undo import pruning
from tests.support.undoing import Project


def test_a_full_undo_store_gives_up_only_the_checkpoints_that_it_holds(db, settings, monkeypatch, tmp_path):
    project = Project(tmp_path.resolve())
    settings.CLUSTER = True
    for number, data_folder in enumerate(["there", "here", "here"]):
        monkeypatch.setattr(processes, "current_data_folder", lambda name=data_folder: name)
        project.write("a", str(number))
    monkeypatch.setattr(pruning, "STORE_BYTES", 0)

    pruning.prune_stores()

    assert [change.reason for change in Change.objects.all()] == ["", "dropped", ""]
