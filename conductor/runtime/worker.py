"""A real Celery worker, with its timers, on threads of this process."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator

from celery.app.trace import setup_worker_optimizations
from celery.worker import state
from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from conductor.privacy import logs
from conductor.runtime import broker, fanout, heartbeat, processes, tasks, upkeep, wakeups

# Threads that slow steps can never take, so that quick ones keep moving.
QUICK_THREADS = 8

ready = threading.Event()


@contextlib.contextmanager
def working(node: str) -> Iterator[None]:
    """Run the node's tasks for as long as the block lasts."""
    # Celery's loader imports from the current folder, which may be a workspace.
    os.chdir(settings.DATA_FOLDER)
    logs.log_to_file()
    stop = threading.Event()
    processes.register(node)
    processes.remove_dead()
    if settings.CLUSTER:
        fanout.start(wakeups.wake)
        upkeep.repeat("remove-dead", [processes.remove_dead], settings.HEARTBEAT_SECONDS, stop)

    app = tasks.app
    app.finalize()
    app.set_default()
    setup_worker_optimizations(app)
    controller = app.WorkController(
        hostname=f"{node}@{processes.current_id()}",
        pool="threads",
        concurrency=settings.SLOW_STEPS + QUICK_THREADS,
        queues=[tasks.queue_of(node), tasks.queue_of(node, processes.current_data_folder())],
        use_eventloop=False,
        without_heartbeat=True,
        without_gossip=True,
        without_mingle=True,
        ready_callback=lambda consumer: ready.set(),
    )
    thread = threading.Thread(target=_consume, args=[controller.start, stop], name="worker", daemon=True)
    thread.start()
    upkeep.repeat("sweep", [logs.remind_of_debugging, *upkeep.sweep], upkeep.SWEEP_SECONDS, stop)
    pruning = [*(upkeep.prune if node == tasks.SERVER_NODE else ()), *upkeep.tidy]
    upkeep.repeat("prune", pruning, upkeep.PRUNE_SECONDS, stop)
    with contextlib.ExitStack() as stack:
        stack.callback(_leave)
        if settings.CLUSTER:
            # It beats until the last step has been recorded, so that a closing process is not taken for dead.
            stack.enter_context(heartbeat.beating())
        try:
            yield
        finally:
            failed = stop.is_set()
            ready.clear()
            stop.set()
            upkeep.run_each(upkeep.stopping)
            # Ask Celery's thread to stop itself. Calling stop() here would close what that thread is still reading.
            state.should_stop = 0  # type: ignore[assignment]
            broker.arrived.set()
            thread.join()
    if failed:
        raise CommandError("The worker broke down, so this process has stopped. Its log says why.")


def _consume(start: Callable[[], None], stop: threading.Event) -> None:
    start()
    if not stop.is_set():  # Celery gave up. A process that lived on would be sent steps, and never run them.
        stop.set()
        os.kill(os.getpid(), signal.SIGTERM)


def _leave() -> None:
    connection.close()  # it has been idle since the start, and may not have outlived a restart of the database
    upkeep.run_each([processes.leave])
