"""A Job Object holds a program and all that it starts, whatever becomes of their parents."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any

assert sys.platform == "win32"

import msvcrt

import psutil
import win32api
import win32con
import win32job

from conductor.system.windows.calls import os_errors

if TYPE_CHECKING:
    import asyncio

HANG_UP = signal.SIGBREAK
NEEDED_VARIABLES = {"SYSTEMROOT": os.environ["SYSTEMROOT"]}
CHUNK_BYTES = 65536


def new_job(*, ends_with_us: bool = False, memory_bytes: int = 0, processes: int = 0, cpu_seconds: int = 0) -> Any:
    """A limit of 0 is none. Windows closes our handle however we end, which `ends_with_us` relies on."""
    wanted = {
        # Otherwise a crash would wait for someone to close its dialog.
        win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION: True,
        win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE: ends_with_us,
        win32job.JOB_OBJECT_LIMIT_JOB_MEMORY: memory_bytes,
        win32job.JOB_OBJECT_LIMIT_ACTIVE_PROCESS: processes,
        win32job.JOB_OBJECT_LIMIT_JOB_TIME: cpu_seconds,
    }
    with os_errors():
        job = win32job.CreateJobObject(None, "")
        limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
        limits["JobMemoryLimit"] = memory_bytes
        limits["BasicLimitInformation"] |= {
            "LimitFlags": sum(flag for flag, value in wanted.items() if value),
            "ActiveProcessLimit": processes,
            "PerJobUserTimeLimit": cpu_seconds * 10**7,
        }
        win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    return job


class Tree(subprocess.Popen[bytes]):
    def __init__(self, command: str | Sequence[str], job: Any = None, creationflags: int = 0, **options: Any) -> None:
        self.job = job or new_job()
        # It is in the job before it runs, and so before it can start anything.
        flags = creationflags | win32con.CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP
        super().__init__(command, creationflags=flags, **options)
        try:
            with os_errors():
                process = win32api.OpenProcess(win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE, False, self.pid)
                win32job.AssignProcessToJobObject(self.job, process)
            psutil.Process(self.pid).resume()
        except BaseException:
            self.kill()
            raise

    def terminate_all(self) -> None:
        """Windows has no way to ask."""
        self.kill_all()

    def kill_all(self) -> None:
        with os_errors():
            win32job.TerminateJobObject(self.job, 1)

    def process_ids(self) -> list[int]:
        with os_errors():
            return list(win32job.QueryInformationJobObject(self.job, win32job.JobObjectBasicProcessIdList))


def as_socket(to_program: int, from_program: int) -> socket.socket:
    """Take over two pipes. Unlike them, a socket can be waited on with a time limit, and by an event loop."""
    ours, inner = socket.socketpair()

    def send() -> None:
        with suppress(OSError), os.fdopen(to_program, "wb") as pipe:
            while data := inner.recv(CHUNK_BYTES):
                pipe.write(data)
                pipe.flush()

    def receive() -> None:
        with suppress(OSError), os.fdopen(from_program, "rb", 0) as pipe:
            while data := pipe.read(CHUNK_BYTES):
                inner.sendall(data)
        with suppress(OSError):
            inner.shutdown(socket.SHUT_WR)
        sending.join()
        inner.close()

    sending = threading.Thread(target=send, name="to-program", daemon=True)
    sending.start()
    threading.Thread(target=receive, name="from-program", daemon=True).start()
    return ours


def start_chromium(command: Sequence[str], output: IO[bytes]) -> tuple[Tree, socket.socket]:
    (reads, to_program), (from_program, writes) = os.pipe(), os.pipe()
    ours = as_socket(to_program, from_program)
    with os.fdopen(reads, "rb"), os.fdopen(writes, "wb"):
        handles = [msvcrt.get_osfhandle(reads), msvcrt.get_osfhandle(writes)]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        named = "--remote-debugging-io-pipes={},{}".format(*handles)
        passed = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
        return Tree([*command, named], stdin=subprocess.DEVNULL, stdout=output, stderr=output, startupinfo=passed), ours


def limit_this_process(memory_bytes: int, cpu_seconds: int) -> None:
    job = new_job(memory_bytes=memory_bytes, cpu_seconds=cpu_seconds)
    with os_errors():
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())


def on_signal(loop: "asyncio.AbstractEventLoop", number: int, callback: Callable[[], object]) -> None:
    """The handler runs when the loop next wakes, which daphne's does every second."""
    signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))
