"""The Celery application. A task only ever says "look at row N"."""

import logging
import time
from functools import partial
from typing import Any

from celery import Celery, Task
from django.conf import settings
from django.db import OperationalError, close_old_connections, transaction

from conductor.errors import storage_refusal

logger = logging.getLogger(__name__)

SERVER_NODE = "conductor"
"""The node that every `serve` process works for."""

_skip_sending_until = 0.0


class DatabaseTask(Task):  # type: ignore[type-arg]
    def __call__(self, *args: Any, **kwargs: Any) -> None:
        close_old_connections()
        try:
            self.run(*args, **kwargs)
        except OperationalError as error:
            logger.warning("%s", storage_refusal(error).message)
        finally:
            close_old_connections()


# Celery's Django fix-up would put the current folder, where a model may have written modules, on `sys.path`.
app: "Celery[Any]" = Celery("conductor", fixups=[], task_cls=DatabaseTask)
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport=None if settings.CLUSTER else "conductor.runtime.broker:Transport",
    # The sweep resends lost tasks. So Redis need not track taken ones, and a sender need not retry while it is down.
    broker_transport_options={"ack_emulation": False, "max_retries": 0, **settings.REDIS_OPTIONS},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,
)


def queue_of(node: str, data_folder: str = "") -> str:
    """The queue of a node's processes, or of those among them that have this data folder."""
    return f"node.{node}.{data_folder}".removesuffix(".")


def send(task: Any, row_id: int | str, *, node: str = SERVER_NODE, data_folder: str = "") -> None:
    """Send a task once the current transaction has committed. If the broker loses it, the sweep sends it again."""
    transaction.on_commit(partial(_publish, task, row_id, queue_of(node, data_folder)))


def _publish(task: Any, row_id: int | str, queue: str) -> None:
    global _skip_sending_until
    if (started := time.monotonic()) < _skip_sending_until:
        return
    try:
        task.apply_async((row_id,), queue=queue, declare=[])  # both brokers make a queue when it is first used
    except Exception as error:
        # Skip sending for as long as this attempt took. Otherwise each task would wait out a hanging Redis in turn.
        _skip_sending_until = 2 * time.monotonic() - started
        logger.warning("The broker did not take a task (%s); the sweep will send it again.", type(error).__name__)
