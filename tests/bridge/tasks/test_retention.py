import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from bridge.models import Batch, Task
from bridge.rounds.erasing import prune_rounds
from bridge.tasks.erasing import prune_tasks


@pytest.mark.django_db
def test_retention_keeps_unfinished_tasks_and_the_answers_that_they_need():
    long_ago = timezone.now() - timedelta(days=400)

    def task(name, state, *after, created_at=long_ago):
        batch = Batch.objects.create(state="allowed", created_at=long_ago)
        made = Task.objects.create(name=name, state=state, batch=batch, group=uuid.uuid4(), created_at=created_at)
        made.after.set(after)
        return made

    task("queued", "queued", task("needed", "answered"))
    task("retryable", "failed", task("needed again", "answered"), created_at=timezone.now())
    task("given up", "failed", task("used", "answered", task("used earlier", "answered")))

    prune_tasks()
    prune_rounds()

    assert set(Task.objects.values_list("name", flat=True)) == {"queued", "needed", "retryable", "needed again"}
    assert Batch.objects.count() == 4
