"""Whether a file may hold the only copy of something that was never captured."""

from collections.abc import Sequence

from django.db.models import QuerySet

from instructions.undo.models import Change, Checkpoint, lost_among
from instructions.undo.patches import is_stored, is_text
from instructions.undo.store import Damaged, Store
from instructions.undo.versions import Version

UNMEASURED_BYTES = 1000
"""The least that something of no known size is taken to have held, such as a folder whose files were never listed."""


class Losses:
    """What has vanished for good."""

    def __init__(self, store: Store, lost: Sequence[Version]) -> None:
        self.store = store
        self.inodes = {version.inode for version in lost}
        sizes = (version.size or UNMEASURED_BYTES for version in lost)
        self.smallest = min(sizes, default=0)

    def may_be_in(self, old: Version, new: Version) -> bool:
        """Any new file may hold it, and so may any new content, except text with too few new lines."""
        if not self.inodes or old.matches(new):
            return False
        renamed_over = new.inode != old.inode and new.inode in self.inodes
        if not old.exists or renamed_over or not is_stored(new):
            return True
        try:
            content, earlier = self.store.get(new.blob), self.store.get(old.blob) if is_stored(old) else b""
        except Damaged:
            return True
        known = set(earlier.splitlines(keepends=True))
        fresh = sum(len(line) for line in content.splitlines(keepends=True) if line not in known)
        return not is_text(content) or 2 * max(fresh, len(content) - len(earlier)) >= self.smallest


def lost_since(first: Change, checkpoints: QuerySet[Checkpoint]) -> list[Version]:
    """What these checkpoints have lost after that change: in its own chat, or in any if its message named it."""
    step = first.checkpoint.instruction
    steps = checkpoints.filter(instruction__message=step.message_id)
    said = str(list(steps.values_list("instruction__params", flat=True)))
    later = checkpoints.exclude(gap="").exclude(instruction__message=step.message_id)
    own_chat = set(later.filter(instruction__message__conversation=step.message.conversation_id))
    changes = Change.objects.filter(checkpoint__in=later, pk__gt=first.pk).exclude(state=Change.State.UNDONE)
    return [
        change.difference.old
        for change in lost_among(list(changes.select_related("checkpoint")))
        if change.checkpoint in own_chat or change.path.partition("/")[0] in said
    ]
