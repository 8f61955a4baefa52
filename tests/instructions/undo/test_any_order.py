"""Two chats and a person do anything in any order, and undo and redo never cost them any content."""

import itertools
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from instructions.models import Change, Workspace
from instructions.undo import pruning
from tests.support.undoing import Project, redo, undo

TRACKED = ["a", "d/b", os.fsdecode(b"d/\xff")]
IGNORED = ["x.cfg", "data/y"]
paths = st.sampled_from([*TRACKED, *IGNORED, "big"])
tool_paths = paths.filter(str.isascii)
chats = st.integers(0, 1)
verbs = st.sampled_from(["write", "write big", "append", "move", "move", "copy", "pack", "delete", "delete folder"])
deeds = st.lists(st.tuples(verbs, paths, paths), min_size=1, max_size=3)
picks = st.integers(0, 5)


class Work(RuleBasedStateMachine):
    base = None

    @initialize()
    def start(self):
        self.project = Project(Path(tempfile.mkdtemp(dir=self.base)))
        self.numbers = itertools.count(1)
        self.messages, self.slow, self.slow_message = [], ExitStack(), None
        self.taken = set()
        """The contents that undo and redo have taken out of the workspace, and not yet returned."""
        self.project.put({".gitignore": "*.cfg\ndata/\n"})
        self.do([("write", path, path) for path in TRACKED + IGNORED] + [("write big", "big", "big")])

    def do(self, deeds):
        """Every write makes content that has never existed, at a time of its own."""
        for verb, name, other_name in deeds:
            path, other, number = self.project.root / name, self.project.root / other_name, next(self.numbers)
            fresh, written = f"<{number}>\n".encode(), None
            if verb.startswith("write"):
                written = name, fresh + bytes(100_000 if verb == "write big" else 0)
            elif not path.exists():
                continue
            elif verb == "append":
                written = name, path.read_bytes() + fresh
            elif verb in ("copy", "pack"):
                written = other_name, path.read_bytes() if verb == "copy" else fresh + path.read_bytes()[::-1]
            elif verb == "move":
                other.parent.mkdir(exist_ok=True)
                path.rename(other)
            elif verb == "delete folder" and "/" in name:
                shutil.rmtree(path.parent)
            if verb in ("delete", "pack"):
                path.unlink()
            if written:
                self.project.put(dict([written]))
                os.utime(self.project.root / written[0], (number, number))

    def contents(self):
        return set(self.project.files().values())

    def message_for(self, chat, same):
        last = self.messages[-1] if self.messages else None
        if same and last and last.conversation == self.project.chats[chat] and not self.was_undone(last):
            return last
        self.messages.append(self.project.message(chat))
        return self.messages[-1]

    def was_undone(self, message):
        return Change.with_folders.filter(checkpoint__instruction__message=message).exclude(state="applied").exists()

    def pick(self, number):
        return self.messages[-1 - number % len(self.messages)]

    @rule(deeds=deeds)
    def the_person_works(self, deeds):
        self.do(deeds)

    @rule(chat=chats, same=st.booleans(), path=tool_paths, edit=st.booleans())
    def a_file_tool_runs(self, chat, same, path, edit):
        message, fresh = self.message_for(chat, same), f"<{next(self.numbers)}>"
        if edit:
            self.project.tool(
                "edit", chat, message, path=path, edits=f"<<<<<<< SEARCH\n<\n=======\n{fresh}\n>>>>>>> REPLACE"
            )
        else:
            self.project.write(path, fresh, chat, message)

    @rule(chat=chats, same=st.booleans(), deeds=deeds)
    def a_command_runs(self, chat, same, deeds):
        with self.project.running("./script", chat, self.message_for(chat, same)):
            self.do(deeds)

    @precondition(lambda self: not self.slow_message)
    @rule(chat=chats, deeds=deeds)
    def a_command_is_undone_at_once(self, chat, deeds):
        """A complete undo leaves the tracked files as they were."""
        before = self.project.files()
        self.a_command_runs(chat, False, deeds)
        if self.take_back(undo, self.messages[-1]).complete:
            after = self.project.files()
            assert [after.get(path) for path in TRACKED] == [before.get(path) for path in TRACKED]

    @rule(chat=chats, deeds=deeds)
    def a_slow_command_starts_or_ends(self, chat, deeds):
        if self.slow_message:
            self.do(deeds)
            self.slow.close()
            self.messages.append(self.slow_message)
            self.slow_message = None
        else:
            self.slow_message = self.slow.enter_context(self.project.running("./slow", chat))
            self.do(deeds)

    def take_back(self, action, message, **options):
        before = self.project.files()
        plan = action(message, dry_run=True, and_later=options.get("and_later", False))
        assert self.project.files() == before
        outcome = action(message, plan=plan.plan, **options)
        after = self.project.files()
        touched = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        told = {file.path for file in outcome.files if not file.reason}
        assert {os.fsencode(path).decode(errors="backslashreplace") for path in touched} <= told
        self.taken = (self.taken | set(before.values())) - set(after.values())
        return outcome

    def choices(self, message, insist):
        return [file.path for file in undo(message, dry_run=True).files if file.choosable] if insist else []

    @precondition(lambda self: self.messages)
    @rule(number=picks, insist=st.booleans())
    def a_message_is_undone(self, number, insist):
        self.take_back(undo, self.pick(number), choose=self.choices(self.pick(number), insist))

    @precondition(lambda self: self.messages and not self.slow_message)
    @rule(number=picks, action=st.sampled_from([undo, redo]))
    def a_chat_goes_back_or_forward(self, number, action):
        self.take_back(action, self.pick(number), and_later=True)

    @precondition(lambda self: self.messages)
    @rule(number=picks)
    def a_message_is_redone(self, number):
        self.take_back(redo, self.pick(number))

    @precondition(lambda self: self.messages)
    @rule(number=picks, action=st.sampled_from([undo, redo]))
    def the_person_saves_every_file_first(self, number, action):
        """Unless they choose otherwise, what the person has written since stays."""
        if action is redo:
            self.take_back(undo, self.pick(number))
        self.do([("append", path, path) for path in sorted(self.project.files().keys() - {".gitignore"})])
        saved = self.project.files()
        self.take_back(action, self.pick(number))
        assert self.project.files().items() >= saved.items()

    @precondition(lambda self: self.messages)
    @rule(number=picks, insist=st.booleans(), prune=st.booleans())
    def undo_then_redo_changes_nothing(self, number, insist, prune):
        message = self.pick(number)
        if Change.objects.filter(checkpoint__instruction__message=message, state="undone").exists():
            return
        before = self.project.files()
        undo(message, choose=self.choices(message, insist))
        if prune:
            pruning.prune_stores()
        assert redo(message).complete
        assert self.project.files() == before

    def teardown(self):
        try:
            self.slow.close()
            self.recover_everything()
        finally:
            Workspace.objects.filter(pk=self.project.workspace.pk).delete()

    def recover_everything(self):
        """What an undo took comes back by redo, once the way is clear. What a redo took comes back by undo."""
        pruning.prune_stores()
        missing = self.taken - self.contents()
        for message in self.messages:
            for action in (redo, undo) if missing else ():
                for path in self.project.files().keys() - {".gitignore"}:
                    (self.project.root / path).unlink()
                action(message, **({"choose": self.choices(message, True)} if action is undo else {}))
                missing -= self.contents()
        assert not [content[:30] for content in missing]


@pytest.mark.parametrize(
    ("number", "examples"),
    [
        (1, 25),
        *(pytest.param(number, 150, marks=[pytest.mark.exhaustive, pytest.mark.timeout(900)]) for number in (2, 3)),
    ],
)
def test_no_order_of_work_undo_and_redo_loses_anything(data_folder, tmp_path, monkeypatch, number, examples):
    monkeypatch.setattr(Work, "base", tmp_path.resolve())
    options = settings(
        max_examples=examples,
        stateful_step_count=25,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: Work()), settings=options)
