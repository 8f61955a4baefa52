"""A browser that Conductor starts: it runs until the person closes it, or ends the command."""

import contextlib
import json
import re
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from websockets.exceptions import WebSocketException

from bridge.browsers.export import MANIFEST
from bridge.launching import profiles
from bridge.launching.programs import FIREFOX, Program
from bridge.launching.remote import (
    ANSWER_SECONDS,
    POLL_SECONDS,
    Bidi,
    BrowserClosed,
    Cdp,
    Pipe,
    Remote,
    Stopped,
    open_websocket,
)
from conductor import home
from conductor.errors import Refusal
from conductor.system import programs

CLOSING_SECONDS = 10
OUTPUT = "conductor-output.log"
"""What the browser printed since it last started, kept in its profile."""
FIREFOX_ADDRESS = "WebDriverBiDiServer.json"
NO_DISPLAY = re.compile(r"Missing X server|(no|any|cannot open|connect to Wayland) display", re.IGNORECASE)
# Chromium's exit codes when it has handed over to the process that has the profile, or cannot reach that process.
PROFILE_IN_USE = (21, 24)
HANDED_OVER = "Opening in existing browser session"


class OwnBrowser:
    def __init__(self, program: Program, extension: Path, stop: threading.Event) -> None:
        self.program = program
        self.profile = program.profile
        self._extension = extension
        self._stop = stop
        self._remote: Remote | None = None
        self._process: programs.Tree | None = None

    def run(self, on_loaded: Callable[[], None]) -> None:
        """Return when the person has closed the browser. Once `stop` is set, close it and raise Stopped."""
        name, loaded = self.program.make.name, False
        with contextlib.ExitStack() as channels:
            try:
                profiles.prepare(self.program, self._extension)
                remote = self._start_firefox(channels) if self.program.make is FIREFOX else self._start_cdp(channels)
                remote.load_extension(self._extension)
                # Tabs that the browser has restored began to load with no content scripts.
                patterns = json.loads((self._extension / MANIFEST).read_bytes())["host_permissions"]
                remote.reload_tabs(tuple(pattern.removesuffix("*") for pattern in patterns))
                loaded = True
                on_loaded()
                remote.wait_until_gone()
            except BrowserClosed:
                pass
            except (OSError, WebSocketException) as error:
                raise Refusal("browser_failed", f"{name} could not be started: {error}.") from error
            except BaseException:
                self._ask_to_close()
                raise
            finally:
                code = self._wait_for_exit()
        if not loaded:
            raise self._why_it_ended(code)
        if code:
            raise Refusal("browser_failed", f"{name} has crashed or was killed. `conductor browser` opens it again.")

    def _start_cdp(self, channels: contextlib.ExitStack) -> Remote:
        """Only this process holds the pipe. Chromium exits cleanly when the pipe closes, even if we are killed."""
        arguments = [
            f"--user-data-dir={self.profile}",
            "--remote-debugging-pipe",
            "--enable-unsafe-extension-debugging",
            "--no-first-run",
            "--no-default-browser-check",
        ]
        with (self.profile / OUTPUT).open("wb") as output:
            self._process, ours = programs.start_chromium([str(self.program.path), *arguments], output)
        channels.enter_context(ours)
        self._remote = Cdp(Pipe(ours), self._stop)
        return self._remote

    def _start_firefox(self, channels: contextlib.ExitStack) -> Remote:
        """Firefox has no pipe. Its port serves one session, so ours is never ended, and no other program gets one."""
        address_file = self.profile / FIREFOX_ADDRESS
        address_file.unlink(missing_ok=True)
        arguments = ["--profile", str(self.profile), "--no-remote", "--remote-debugging-port=0"]
        with (self.profile / OUTPUT).open("wb") as output:
            command = [str(self.program.path), *arguments]
            process = self._process = programs.Tree(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        deadline = time.monotonic() + ANSWER_SECONDS
        while not (address := home.read_json(address_file)):
            if self._stop.wait(POLL_SECONDS):
                raise Stopped
            if process.poll() is not None:
                raise BrowserClosed
            if time.monotonic() > deadline:
                raise Refusal("browser_silent", f"Firefox did not start within {ANSWER_SECONDS} seconds.")
        channel = channels.enter_context(open_websocket(address["ws_host"].strip("[]"), address["ws_port"], "/session"))
        remote = Bidi(channel, self._stop)
        remote.begin_session()
        self._remote = remote
        return remote

    def _ask_to_close(self) -> None:
        if self._remote:
            self._remote.ask_to_close()
        elif self._process:
            self._process.terminate()

    def _wait_for_exit(self) -> int:
        if self._process is None:
            return 0
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(CLOSING_SECONDS)
        self._process.terminate()  # Both kinds still save their profile on this signal.
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(CLOSING_SECONDS)
        self._process.kill_all()
        return self._process.wait()

    def _why_it_ended(self, code: int) -> Refusal:
        name, output = self.program.make.name, self.profile / OUTPUT
        printed = output.read_text(errors="replace")
        if NO_DISPLAY.search(printed):
            return Refusal("no_display", f"{name} has no display to open a window on. Run this on your desktop.")
        if code in PROFILE_IN_USE or HANDED_OVER in printed:
            return profiles.in_use(self.program)
        return Refusal(
            "browser_failed", f"{name} ended before the extension was loaded (exit code {code}). See {output}."
        )
