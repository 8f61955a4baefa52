"""Noticing which ports this process's jobs listen on, and opening and closing their previews."""

import threading
from contextlib import suppress

from django.http import HttpRequest
from django.http.request import split_domain_port

from conductor.errors import Conflict
from conductor.runtime import processes, wakeups
from conductor.runtime.transitions import record_change
from instructions.previews.forwarding import ForwardedPort
from instructions.sandbox import loopback, sockets
from instructions.sandbox.probe import BUBBLEWRAP, probe
from instructions.sandbox.processes import Running
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.running import local_jobs
from instructions.workspaces.destinations import Address, parse_destination

_lock = threading.Lock()
_previews: dict[tuple[int, int], ForwardedPort] = {}
"""By job and port."""
_listeners_seen: dict[int, set[int]] = {}
"""By job, the listening sockets that its whole network had at the last look."""


def note_ports() -> None:
    """A job's processes are only gone through when the listeners in its network have changed."""
    jobs = local_jobs()
    for job_id in _listeners_seen.keys() - jobs.keys():
        del _listeners_seen[job_id]
    for job_id, running in jobs.items():
        if (keeper := running.keeper_id()) and loopback.root_of(keeper):
            listeners = sockets.listening_inodes(keeper)
            if listeners != _listeners_seen.get(job_id, set()):
                _save_ports(job_id, list(_listening(running)))
                _listeners_seen[job_id] = listeners


def close_ended_previews() -> None:
    with _lock:
        jobs = local_jobs()
        for key in [key for key in _previews if key[0] not in jobs]:
            _previews.pop(key).close()


def open_preview(job: Job, port: int | None, *, actor: str) -> str:
    """Return the address at which this machine's browsers reach the job's port, by default its lowest."""
    if job.state != Job.State.RUNNING:
        raise Conflict("not_running", "This job is no longer running.")
    if job.process_id != processes.current_id():
        raise Conflict(
            "other_node",
            f"This job runs in another process, on the node {job.workspace.node}. "
            "Only the jobs of the server that you are connected to can be previewed.",
        )
    if probe().name != BUBBLEWRAP or not probe().available:
        raise Conflict(
            "no_previews",
            "Previews need the Linux sandbox. Here a job listens on this machine's own localhost, where it would "
            "receive the console's cookies, so open it in a private window.",
        )
    running = local_jobs().get(job.pk)
    if not running or not (keeper := running.keeper_id()):
        raise Conflict("not_running", "This job is not running yet, or has just ended.")
    if not (root := loopback.root_of(keeper)):
        raise Conflict(
            "not_private",
            "This job is not on the workspace's private localhost, so it cannot be kept from the console's cookies. "
            'Have it started again without "network": true or "sandbox": false.',
        )
    listening = _listening(running)
    _save_ports(job.pk, list(listening))
    if not listening or (port and port not in listening):
        others = f" It listens on {', '.join(map(str, listening))}." if listening else ""
        raise Conflict("not_listening", f"This job is not listening on {f'port {port}' if port else 'a port'}.{others}")
    key = (job.pk, port or min(listening))
    with _lock:
        if is_new := key not in _previews:
            _previews[key] = ForwardedPort(job.workspace_id, root, listening[key[1]], key[1])
        preview = _previews[key]
    if is_new:
        record_change("job.previewed", job, actor=actor, conversation=job.conversation_id, port=key[1])
    return preview.url


def require_this_machine(request: HttpRequest) -> None:
    """A preview listens on the server's loopback, which is no use to a browser elsewhere."""
    with suppress(ValueError):
        called = parse_destination(split_domain_port(request.get_host())[0])
        if called.is_loopback or called.host == request.META.get("REMOTE_ADDR"):
            return
    raise Conflict("other_machine", "A preview opens only in a browser on the machine that Conductor's server runs on.")


def _listening(running: Running) -> dict[int, Address]:
    """The address of each port, from the lowest port up."""
    found = [one for one in sockets.tcp_sockets(running.process_ids()) if one.listens]
    return {one.port: one.address for one in sorted(found, key=lambda one: one.port)}


def _save_ports(job_id: int, ports: list[int]) -> None:
    if Job.objects.filter(pk=job_id).exclude(ports=ports).update(ports=ports):
        wakeups.announce(wakeups.ATTENTION)
