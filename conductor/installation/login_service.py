"""Starting the server at login: a systemd user unit on Linux, a launchd agent on macOS, a Run entry on Windows."""

import os
import platform
import plistlib
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from django.core.management import CommandError

from conductor import home

# A service starts with almost no environment, so the server's settings are copied into its file. Clients' are not.
CARRIED = ("CONDUCTOR_", "DATABASE_URL", "REDIS_URL", "XDG_DATA_HOME")
NOT_CARRIED = ("CONDUCTOR_URL", "CONDUCTOR_TOKEN")


def environment() -> dict[str, str]:
    carried = {
        name: value for name, value in os.environ.items() if name.startswith(CARRIED) and name not in NOT_CARRIED
    }
    if carried.get("CONDUCTOR_HOME"):
        carried["CONDUCTOR_HOME"] = str(home.data_folder())
    return carried | {"PATH": os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).is_absolute())}


class ServiceManager(ABC):
    file: Path
    output: str
    """Where the person finds what the server printed."""

    @abstractmethod
    def describe(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        """The text of the service's file."""

    @abstractmethod
    def start(self) -> None:
        """Start the service now and at each login, restarting it if it runs."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    def program(self) -> list[str]:
        """The command line that runs `conductor`."""
        return [sys.executable, str(Path(sys.argv[0]).absolute())]

    def install(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Write the service's file and start it. If that fails, the old file is put back."""
        if not all(text.isprintable() for text in (*command, *environment.values())):
            raise CommandError("An option, a setting or PATH has a control character, which a service cannot carry.")
        before = self.file.read_text(encoding="utf-8") if self.file.exists() else None
        self.file.parent.mkdir(parents=True, exist_ok=True)
        home.write_private(self.file, self.describe(command, environment))
        try:
            self.start()
        except CommandError:
            if before is None:
                self.file.unlink()
            else:
                home.write_private(self.file, before)
            raise

    def uninstall(self) -> None:
        self.stop()
        self.file.unlink()


class Systemd(ServiceManager):
    UNIT = "conductor.service"

    def __init__(self) -> None:
        self.file = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user", self.UNIT)
        self.output = f"`journalctl --user -u {self.UNIT}`"

    def describe(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        # systemd expands $ in a command's arguments, but neither in its program nor in Environment=.
        words = [command[0], *(word.replace("$", "$$") for word in command[1:])]
        lines = [
            "[Unit]",
            "Description=Conductor",
            "StartLimitIntervalSec=120",
            "StartLimitBurst=5",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(self._quote, words))}",
            *(f"Environment={self._quote(f'{name}={value}')}" for name, value in sorted(environment.items())),
            "Restart=on-failure",
            "RestartSec=5",
            "# Only the server gets the signal, so that it can end its commands and record how they ended.",
            "KillMode=mixed",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def start(self) -> None:
        for action in (["daemon-reload"], ["enable", self.UNIT], ["restart", self.UNIT]):
            _call("systemctl", "--user", *action)

    def stop(self) -> None:
        _call("systemctl", "--user", "disable", "--now", self.UNIT)

    def is_running(self) -> bool:
        return _call("systemctl", "--user", "is-active", self.UNIT, check=False).strip() == "active"

    def uninstall(self) -> None:
        super().uninstall()
        _call("systemctl", "--user", "daemon-reload")

    @staticmethod
    def _quote(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


class Launchd(ServiceManager):
    LABEL = "baa-conductor"
    STOP_SECONDS = 30
    """launchd kills a job 20 s after it has asked it to end."""
    _domain: str
    _name: str

    def __init__(self) -> None:
        if sys.platform == "win32":
            raise NotImplementedError
        self.file = Path.home() / "Library/LaunchAgents" / f"{self.LABEL}.plist"
        self.output = str(home.data_folder() / home.SERVICE_LOG)
        self._domain = f"gui/{os.getuid()}"
        self._name = f"{self._domain}/{self.LABEL}"

    def describe(self, command: Sequence[str], environment: Mapping[str, str]) -> str:
        agent = {
            "Label": self.LABEL,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(environment),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardOutPath": self.output,
            "StandardErrorPath": self.output,
        }
        return plistlib.dumps(agent).decode()

    def start(self) -> None:
        self.stop()
        _call("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        if self._state():
            _call("launchctl", "bootout", self._name)
        # `bootout` returns while the job is still ending, and until it has, `bootstrap` fails with error 5.
        deadline = time.monotonic() + self.STOP_SECONDS
        while self._state():
            if time.monotonic() > deadline:
                raise CommandError(f"The service has not stopped after {self.STOP_SECONDS} s. Try again in a moment.")
            time.sleep(0.1)

    def is_running(self) -> bool:
        return "state = running" in self._state()

    def _state(self) -> str:
        """Empty for an agent that is not loaded."""
        return _call("launchctl", "print", self._name, check=False)


def manager() -> ServiceManager:
    if sys.platform == "win32":
        from conductor.installation.windows_login import RunEntry

        return RunEntry()
    return Launchd() if platform.system() == "Darwin" else Systemd()


def _call(*command: str, check: bool = True) -> str:
    instead = "Without it, have your session run `conductor serve --quiet` at login."
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    except OSError as error:
        raise CommandError(f"{command[0]} cannot be run ({error.strerror}). {instead}") from None
    if check and done.returncode:
        raise CommandError(f"`{' '.join(command)}` failed: {done.stderr.strip() or f'exit code {done.returncode}'}")
    return done.stdout
