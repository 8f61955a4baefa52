"""A long past for the benchmarks: finished messages, with all the rows that each leaves behind."""

import hashlib
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

from tests.support.server import block, clean_environment

INSTRUCTIONS = 100_000
CONVERSATIONS = 500
BATCH = 5000


def seed_history(data_folder, instructions=INSTRUCTIONS):
    """Fill the data folder of a server that has run once and is stopped. Half of it goes into one conversation."""
    environment = clean_environment() | {
        "CONDUCTOR_HOME": str(data_folder),
        "DJANGO_SETTINGS_MODULE": "conductor.settings",
    }
    command = [sys.executable, "-m", __name__, str(instructions)]
    subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], check=True)


def _seed(count):
    from django.db import transaction
    from django.utils import timezone

    from instructions.models import Binding, Conversation, Workspace

    # All within a day, which is the most that the dashboard's chart can be asked to count.
    start, interval = timezone.now() - timedelta(hours=22), timedelta(hours=21) / count
    with transaction.atomic():
        workspace = Workspace.objects.get(is_default=True)
        chats = Conversation.objects.bulk_create(
            Conversation(platform="chatgpt", site_id=_hash("chat", number)) for number in range(CONVERSATIONS)
        )
        Binding.objects.bulk_create(Binding(conversation=chat, workspace=workspace) for chat in chats)
        for first in range(0, count, BATCH):
            numbers = range(first, min(first + BATCH, count))
            turns = [(n, chats[n % 2 and n // 2 % CONVERSATIONS], start + n * interval) for n in numbers]
            _store(turns, workspace)


def _store(turns, workspace):
    from bridge.models import Delivery
    from conductor.models import JournalEntry
    from instructions.models import Change, Checkpoint, DedupeKey, Instruction, Message, StepWords
    from instructions.pipeline.step_words import words_of
    from instructions.undo.versions import Difference, Version

    output = "a line of the file that was read\n" * 12
    messages = Message.objects.bulk_create(
        Message(
            conversation=chat,
            workspace=workspace,
            source="browser",
            site_id=chat.site_id,
            assistant_message_id=f"past-{number}",
            raw_text=f"Let me read that.\n\n{block(f'files/read::src/module{number}.py')}",
            state="done",
            typed_characters=8000,
            reply=output,
            created_at=time,
            settled_at=time,
        )
        for number, chat, time in turns
    )
    rows = []
    for (number, chat, time), message in zip(turns, messages, strict=True):
        state = "succeeded" if number % 10 else "failed"
        step = Instruction(
            message=message,
            block_index=0,
            target="conductor",
            tool="files/read",
            params={"path": f"src/module{number}.py"},
            dedupe_key=_hash("step", number),
            workspace=workspace,
            node=workspace.node,
            state=state,
            changes=False,
            decision="It changes nothing, which every mode allows.",
            result=output,
            result_characters=len(output),
            started_at=time,
            finished_at=time,
        )
        rows += [
            step,
            *(DedupeKey(_hash(kind, number), _hash("loose", kind, number), message.pk) for kind in ("step", "message")),
            Delivery(conversation=chat, message=message, body=output, state="sent", created_at=time, sent_at=time),
            JournalEntry(
                created_at=time, event=f"step.{state}", actor="conductor", conversation=chat.pk, facts={"tool": "read"}
            ),
        ]
    for model in (Instruction, DedupeKey, Delivery, JournalEntry):
        model.objects.bulk_create(row for row in rows if isinstance(row, model))
    steps = [row for row in rows if isinstance(row, Instruction)]
    StepWords.objects.bulk_create(StepWords(one.pk, words_of(one.target, one.tool, one.params, {})) for one in steps)
    checkpoints = Checkpoint.objects.bulk_create(Checkpoint(instruction=step, change_count=1) for step in steps[::2])
    Change.objects.bulk_create(
        Change.of(one, Difference(f"docs/Übersicht-{one.pk}.md", Version(), Version())) for one in checkpoints
    )


def _hash(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


if __name__ == "__main__":
    import django

    django.setup()
    _seed(int(sys.argv[1]))
