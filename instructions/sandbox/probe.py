"""Whether the sandbox works on this machine and, if it does not, how to fix that."""

import os
import platform
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from conductor.system import shells
from instructions.sandbox import bubblewrap, loopback, processes, seatbelt
from instructions.sandbox.descriptor_numbers import FIRST_SOURCE_FD
from instructions.sandbox.environment import program
from instructions.sandbox.gitconfig import small_text
from instructions.sandbox.output import Output

BUBBLEWRAP = "bubblewrap"
SEATBELT = "sandbox-exec"

INSTALLERS = {
    "debian": "sudo apt install bubblewrap",
    "ubuntu": "sudo apt install bubblewrap",
    "fedora": "sudo dnf install bubblewrap",
    "rhel": "sudo dnf install bubblewrap",
    "arch": "sudo pacman -S bubblewrap",
    "suse": "sudo zypper install bubblewrap",
    "alpine": "sudo apk add bubblewrap",
}
APPARMOR_FIX = (
    "AppArmor restricts user namespaces here. Allow them for bubblewrap alone: "
    "echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' "
    "| sudo tee /etc/apparmor.d/bwrap && sudo systemctl reload apparmor"
)
# A kernel setting, the value that blocks the sandbox, and the fix.
BLOCKERS = [
    ("kernel/apparmor_restrict_unprivileged_userns", "1", APPARMOR_FIX),
    ("kernel/unprivileged_userns_clone", "0", "Allow user namespaces: sudo sysctl kernel.unprivileged_userns_clone=1"),
    ("user/max_user_namespaces", "0", "Allow user namespaces: sudo sysctl user.max_user_namespaces=15000"),
]


@dataclass(frozen=True)
class SandboxStatus:
    available: bool
    name: str
    problem: str = ""
    fix: str = ""

    def __str__(self) -> str:
        return self.name if self.available else f"none, so auto asks for each command. {self.problem} {self.fix}"


def shell() -> str:
    return program("bash") or "/bin/sh"


def shell_name() -> str:
    if sys.platform == "win32":
        return shells.current().name
    return Path(shell()).name


def probe() -> SandboxStatus:
    """Try the sandbox. The outcome is kept for as long as the process lives."""
    if os.environ.get("CONDUCTOR_SANDBOX", "").lower() == "off":
        return SandboxStatus(False, "none", "CONDUCTOR_SANDBOX is set to off.", "Unset CONDUCTOR_SANDBOX and restart.")
    return _probe_system()


@cache
def _probe_system() -> SandboxStatus:
    match platform.system():
        case "Linux":
            return probe_bubblewrap(program("bwrap"))
        case "Darwin":
            return _probe_seatbelt()
        case "Windows":
            return SandboxStatus(False, "none", "Windows has no sandbox.", "To get one, run Conductor in WSL2.")
        case other:
            return SandboxStatus(False, "none", f"There is no sandbox for {other}.", "Run Conductor on Linux or macOS.")


def probe_bubblewrap(bwrap: str | None, sysctl: Path = Path("/proc/sys")) -> SandboxStatus:
    if bwrap is None:
        return SandboxStatus(False, BUBBLEWRAP, "bubblewrap is not installed.", f"Install it: {_installer()}")
    if not (error := _try_bubblewrap(bwrap)):
        return SandboxStatus(True, BUBBLEWRAP)
    if "Unknown option" in error:
        return SandboxStatus(False, BUBBLEWRAP, f"bubblewrap is too old ({error}).", f"Update it: {_installer()}")
    fix = next(
        (fix for name, blocking, fix in BLOCKERS if small_text(sysctl / name).strip() == blocking),
        "Allow unprivileged user namespaces. In a container, that takes relaxed seccomp, AppArmor and /proc masking.",
    )
    return SandboxStatus(False, BUBBLEWRAP, f"bubblewrap cannot start ({error}).", fix)


def _try_bubblewrap(bwrap: str) -> str:
    """Start an empty command in the same way as a real one, and return the error if there is one."""
    mounts = ["--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--perms", "0000", "--tmpfs", "/tmp"]
    argv = [bwrap, *bubblewrap.ISOLATION, *mounts, "--ro-bind-fd", str(FIRST_SOURCE_FD), "/etc", "/bin/sh", "-c", ":"]
    try:
        with ExitStack() as stack:
            namespaces = loopback.create(bwrap)
            for fd in namespaces:
                stack.callback(os.close, fd)
            launch = processes.Launch(argv, {}, confined=True, sources=["/etc"])
            running = processes.spawn(lambda: launch, Output(), namespaces=namespaces)
    except (OSError, processes.CannotRun) as error:
        return str(error)
    running.wait()
    return "" if running.exit_code == 0 else running.output.text().strip() or "it ended without a word"


def _installer() -> str:
    families = []
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        families = [release["ID"], *release.get("ID_LIKE", "").split()]
    return next((INSTALLERS[name] for name in families if name in INSTALLERS), "use your system's bubblewrap package")


def _probe_seatbelt() -> SandboxStatus:
    fix = "Start Conductor from an ordinary terminal: sandbox-exec cannot run inside another sandbox."
    if not shutil.which(seatbelt.PROGRAM):
        return SandboxStatus(False, SEATBELT, "sandbox-exec is missing.", "Run Conductor in a Linux virtual machine.")
    profile = seatbelt.trial_profile()
    trial = subprocess.run([seatbelt.PROGRAM, "-p", profile, "/usr/bin/true"], capture_output=True, text=True)
    if trial.returncode:
        return SandboxStatus(False, SEATBELT, f"sandbox-exec cannot start ({trial.stderr.strip()}).", fix)
    return SandboxStatus(True, SEATBELT)
