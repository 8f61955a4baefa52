"""Keeping the end of a running command's output in its row, for a person to watch."""

import time
from contextlib import suppress

from django.db import OperationalError

from conductor.db.fields import storable
from conductor.db.shortcuts import release_connection
from conductor.masking.results import mask
from conductor.runtime import wakeups
from instructions.pipeline.models import Instruction
from instructions.sandbox.output import Output, readable

GAP_SECONDS = 1
SHOWN_CHARACTERS = 4000
MASKED_BYTES = 32 * 1024
"""More is masked than is shown, so that a secret is recognized even when its start is out of sight."""


class LiveOutput:
    """Call it as often as you like. It writes once a second at most, and never for a command that ends sooner."""

    def __init__(self, step_id: int) -> None:
        self._step_id = step_id
        self._saved_bytes = 0
        self._due = time.monotonic() + GAP_SECONDS

    def __call__(self, output: Output) -> None:
        if time.monotonic() < self._due or (size := output.size) == self._saved_bytes:
            return
        text = storable(mask(readable(output.last(MASKED_BYTES))))[-SHOWN_CHARACTERS:]
        with suppress(OperationalError):  # a busy database must not end the command; the next call tries again
            Instruction.objects.filter(pk=self._step_id, state=Instruction.State.RUNNING).update(output_so_far=text)
            wakeups.announce(wakeups.ATTENTION)
            self._saved_bytes = size
        release_connection()
        self._due = time.monotonic() + GAP_SECONDS
