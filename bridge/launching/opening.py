"""What `conductor browser` and `serve --browser` share: their options, and what they tell the person."""

import argparse
import contextlib
import threading
from pathlib import Path

from bridge.browsers import export
from bridge.launching import attaching, programs
from bridge.launching.remote import Stopped
from bridge.launching.starting import OwnBrowser
from conductor.errors import Refusal


def add_browser_options(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--executable", metavar="PATH", help="the browser to start (default: the first one found)")
    choice.add_argument(
        "--attach", metavar="URL", help="start none, and use the browser with this debugging port on loopback"
    )


def open_browser(
    url: str, executable: str | None, endpoint: attaching.DebuggingAddress | None, stop: threading.Event
) -> None:
    """Load the extension, paired with `url`. For a browser that it starts, return when that has closed."""
    with contextlib.suppress(Stopped):
        if endpoint:
            attaching.attach(endpoint, _export(url), stop)
            _say(
                f"The extension is loaded into the browser on {endpoint}, until that browser closes.",
                "While that port is open, any program or user on this machine can drive the browser through it, "
                "and read its cookies, your chats and Conductor's token.",
                'Reload any chat tab that was open, then click Conductor\'s icon and choose "Connect this chat".',
            )
            return
        browser = OwnBrowser(programs.find(executable), _export(url), stop)
        name = browser.program.make.name
        browser.run(
            on_loaded=lambda: _say(
                f"{name} is open with the extension loaded, on a profile of its own: {browser.profile}",
                'Sign in to your chat there, then click Conductor\'s icon and choose "Connect this chat".',
                "Keep this command running: Ctrl-C closes the browser.",
            )
        )
        _say(f"{name} was closed. `conductor browser` opens it again.")


def _export(url: str) -> Path:
    folder = export.stable_folder()
    try:
        export.export(folder, url)
    except OSError as error:
        raise Refusal("not_written", f"The extension cannot be written to {folder} ({error.strerror}).") from error
    return folder


def _say(*lines: str) -> None:
    print(*lines, sep="\n", flush=True)
