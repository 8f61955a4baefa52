"""A real Celery worker, with its timers, on threads of this process."""

import contextlib
import os
import threading
from collections.abc import Iterator

from celery.app.trace import setup_worker_optimizations
from django.conf import settings

from conductor.hooks import Hook
from conductor.runtime import broker, fanout, logs, processes, tasks, upkeep

# Threads that slow steps can never take, so that quick ones keep moving.
QUICK_THREADS = 8

ready = threading.Event()
given_up: Hook[[], None] = Hook()
"""The cluster took this process for dead and has interrupted its steps, which must now really end."""


@contextlib.contextmanager
def working(node: str) -> Iterator[None]:
    """Run the node's tasks for as long as the block lasts."""
    # Celery's loader imports from the current folder, which may be a workspace.
    os.chdir(settings.DATA_FOLDER)
    logs.log_to_file(settings.LOG_FILE)
    stop = threading.Event()
    processes.register(node)
    processes.bury_the_dead()
    if settings.CLUSTER:
        fanout.start()
        upkeep.repeat("heartbeat", [_beat, processes.bury_the_dead], settings.HEARTBEAT_SECONDS, stop)

    app = tasks.app
    app.finalize()
    app.set_default()
    setup_worker_optimizations(app)
    controller = app.WorkController(
        hostname=f"{node}@{processes.current_id()}",
        pool="threads",
        concurrency=settings.SLOW_STEPS + QUICK_THREADS,
        queues=[tasks.queue_of(node)],
        use_eventloop=False,
        without_heartbeat=True,
        without_gossip=True,
        without_mingle=True,
        ready_callback=lambda consumer: ready.set(),
    )
    threading.Thread(target=controller.start, name="worker", daemon=True).start()
    upkeep.repeat("sweep", upkeep.sweep, upkeep.SWEEP_SECONDS, stop)
    upkeep.repeat("prune", upkeep.prune, upkeep.PRUNE_SECONDS, stop)
    try:
        yield
    finally:
        ready.clear()
        stop.set()
        upkeep.run_each(upkeep.stopping)
        controller.stop()
        broker.arrived.set()
        upkeep.run_each([processes.leave])


def _beat() -> None:
    if not processes.beat():
        given_up()
