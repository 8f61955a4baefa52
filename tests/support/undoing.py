"""A workspace whose steps are recorded and undone by the real engine, without a server."""

import subprocess
from contextlib import contextmanager

from django.utils import timezone

from instructions.models import Conversation, Instruction, Message, Workspace
from instructions.pipeline.undoing import redo_message, undo_message
from instructions.tools.base import TOOLS, ToolError
from instructions.undo.models import Checkpoint
from instructions.undo.recording import recording
from instructions.workspaces.guarded import folder_of
from tests.support.files import Disk

COMMIT = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm first"


class Project(Disk):
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.workspace = Workspace.objects.create(name=str(root), path=str(root))
        self.chats = [Conversation.objects.create(platform="test") for _ in range(2)]
        super().__init__(folder_of(self.workspace))

    def shell(self, command):
        """As the person."""
        subprocess.run(["bash", "-ec", command], cwd=self.root, check=True)

    def message(self, chat=0):
        return Message.objects.create(conversation=self.chats[chat], typed_characters=1, settled_at=timezone.now())

    @contextmanager
    def step(self, message, tool, params, uses):
        step = Instruction.objects.create(
            message=message,
            block_index=message.steps.count(),
            tool=tool,
            params=params,
            declared_uses=uses,
            workspace=self.workspace,
            node="conductor",
            state="running",
            changes=True,
            started_at=timezone.now(),
        )
        with recording(Checkpoint(instruction=step), self.folder, step.writes) as checkpoint:
            yield message
        message.gap = checkpoint.gap
        Instruction.objects.filter(pk=step.pk).update(state="succeeded", finished_at=timezone.now())

    def running(self, command, chat=0, message=None):
        """A command that is under way for as long as the block lasts. The block does its work."""
        return self.step(message or self.message(chat), "exec", {"command": command}, {"runs": "command"})

    def command(self, command, chat=0, message=None):
        with self.running(command, chat, message) as message:
            self.shell(command)
        return message

    def tool(self, name, chat=0, message=None, **params):
        uses = TOOLS[f"files/{name}"].uses.as_json()
        with self.step(message or self.message(chat), f"files/{name}", params, uses) as message:
            try:
                self.run(name, **params)
            except ToolError as error:
                message.refusal = str(error)
        return message

    def write(self, path, content, chat=0, message=None):
        return self.tool("write", chat, message, path=path, content=content)

    def files(self):
        return {path: content for path, (_, content) in self.state().items() if content is not False}


def undo(message, **options):
    return undo_message(message, actor="test", **options)


def redo(message, **options):
    return redo_message(message, actor="test", **options)


def reasons(outcome):
    return {file.path: file.reason for file in outcome.files if file.reason}
