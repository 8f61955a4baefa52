"""Starting at login on Windows: an entry under the user's Run key, which needs no administrator.

Such an entry is one short command line, and nothing watches what it starts. So it runs this module with no window,
which reads the server's options and settings from a file, and starts the server again when it fails.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

assert sys.platform == "win32"

import winreg

import platformdirs
import psutil
from django.core.management import CommandError

from conductor import home
from conductor.installation.login_service import ServiceManager
from conductor.system.windows import locks, private, programs

RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
ENTRY = "Conductor"
MOST_ENTRY_CHARACTERS = 260
WAIT_SECONDS = 30
RESTART_SECONDS = 5
MOST_QUICK_FAILURES = 5
QUICK_SECONDS = 120


class RunEntry(ServiceManager):
    def __init__(self) -> None:
        # Not in the data folder, which only this file can name.
        self.file = platformdirs.user_config_path("conductor-service", False) / "service.json"
        self.output = str(home.data_folder() / home.SERVICE_LOG)
        self._lock = self.file.with_name("running.lock")

    def program(self) -> list[str]:
        """The `conductor` command is an .exe here, which Python cannot be given."""
        return [sys.executable, "-P", "-c", "from conductor.cli import main; main()"]

    def describe(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        return json.dumps({"command": list(command), "environment": dict(environment), "log": self.output}, indent=2)

    def install(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        private.make_folder(self.file.parent)
        super().install(command, environment)

    def start(self) -> None:
        command = subprocess.list2cmdline([Path(sys.executable).with_name("pythonw.exe"), "-P", "-m", __name__])
        if len(command) > MOST_ENTRY_CHARACTERS:
            raise CommandError("Python's path is too long for Windows to run at login. Install it in a shorter one.")
        self.stop()
        silent = subprocess.DEVNULL
        subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, cwd=self.file.parent)
        self._wait_until(running=True)
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
            winreg.SetValueEx(key, ENTRY, 0, winreg.REG_SZ, command)

    def stop(self) -> None:
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key, suppress(FileNotFoundError):
            winreg.DeleteValue(key, ENTRY)
        if self.is_running():
            with suppress(psutil.NoSuchProcess):
                psutil.Process(int(self._lock.read_text())).kill()  # its Job Object then ends the server
            self._wait_until(running=False)

    def is_running(self) -> bool:
        with self._lock.open("a") as lock:
            return not locks.try_lock(lock, shared=True)

    def _wait_until(self, *, running: bool) -> None:
        deadline = time.monotonic() + WAIT_SECONDS
        while self.is_running() != running:
            if time.monotonic() > deadline:
                raise CommandError(f"The service did not {'start' if running else 'stop'} in {WAIT_SECONDS} seconds.")
            time.sleep(0.1)

    def keep_serving(self) -> None:
        service = home.read_json(self.file)
        with self._lock.open("a") as lock:
            # `is_running` holds it too, for a moment.
            deadline = time.monotonic() + 1
            while not locks.try_lock(lock):
                if time.monotonic() > deadline:
                    return
                time.sleep(0.05)
            self._lock.write_text(str(os.getpid()))
            failures = 0
            while failures < MOST_QUICK_FAILURES:
                started = time.monotonic()
                if _serve(service["command"], service["environment"], Path(service["log"])) == 0:
                    return
                failures = failures + 1 if time.monotonic() - started < QUICK_SECONDS else 1
                time.sleep(RESTART_SECONDS)


def _serve(command: list[str], environment: dict[str, str], log: Path) -> int:
    private.make_folder(log.parent)
    with log.open("ab") as output:
        options = {"env": os.environ | environment, "stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        server = programs.Tree(command, programs.new_job(ends_with_us=True), subprocess.CREATE_NO_WINDOW, **options)
    return server.wait()


if __name__ == "__main__":
    RunEntry().keep_serving()
