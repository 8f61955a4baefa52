"""The Celery application. A task only ever says "look at row N"."""

import logging
from functools import partial
from typing import Any

from celery import Celery, Task
from django.conf import settings
from django.db import close_old_connections, transaction

logger = logging.getLogger(__name__)

SERVER_NODE = "conductor"
"""The node that every `serve` process works for."""


class DatabaseTask(Task):  # type: ignore[type-arg]
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        close_old_connections()
        try:
            self.run(*args, **kwargs)
        finally:
            close_old_connections()


# Celery's Django fix-up would put the current folder, where a model may have written modules, on `sys.path`.
app: "Celery[Any]" = Celery("conductor", fixups=[], task_cls=DatabaseTask)
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport=None if settings.CLUSTER else "conductor.runtime.broker:Transport",
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,
)


def queue_of(node: str) -> str:
    return f"node.{node}"


def send(task: Any, row_id: int | str, *, node: str = SERVER_NODE) -> None:
    """Send a task once the current transaction has committed. If the broker loses it, the sweep sends it again."""
    transaction.on_commit(partial(_publish, task, row_id, node))


def _publish(task: Any, row_id: int | str, node: str) -> None:
    try:
        task.apply_async((row_id,), queue=queue_of(node))
    except Exception as error:
        logger.warning("The broker did not take a task (%s); the sweep will send it again.", type(error).__name__)
