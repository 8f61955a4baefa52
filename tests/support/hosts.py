"""Each host as a real process, behind one interface: `host.ask(...)` returns a future of `Ended`.

`host.said` is all that the host has told its user besides answers.
"""

import contextlib
import json
import subprocess
import threading
from concurrent.futures import Future
from dataclasses import dataclass

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.server import CONDUCTOR
from tests.support.waiting import wait_until


@dataclass
class Ended:
    ok: bool
    text: str
    round: dict | None = None


def in_background(work):
    future = Future()

    def run():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def flags(files=(), **options):
    words = [word for file in files for word in ("--file", file)]
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return words


class Host:
    def wait_until_said(self, text):
        wait_until(lambda: text in self.said, what=f"the host to say {text!r}")


class Run:
    """One `conductor` command, whose standard error can be read while it runs."""

    def __init__(self, server, *arguments, input="", env=None):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command, environment = [CONDUCTOR, *map(str, arguments)], server.env | (env or {})
        self.process = subprocess.Popen(command, env=environment, cwd=server.workspace, text=True, **pipes)
        self.stderr = ""
        self._readers = [in_background(self.process.stdout.read), in_background(self._read_errors)]
        with self.process.stdin:
            self.process.stdin.write(input)

    def _read_errors(self):
        for line in self.process.stderr:
            self.stderr += line

    def finish(self):
        """Return the exit code."""
        self.stdout, _ = (reader.result(60) for reader in self._readers)
        return self.process.wait(60)


class Cli(Host):
    def __init__(self, server):
        self.server, self.runs = server, []

    @property
    def said(self):
        return "".join(run.stderr for run in self.runs)

    def start(self, *arguments, **options):
        self.runs.append(Run(self.server, *arguments, **options))
        return self.runs[-1]

    def ask(self, task, **options):
        run = self.start("ask", "--json", task, *flags(**options))

        def finish():
            ok, data = run.finish() == 0, json.loads(run.stdout)
            return Ended(ok, data["reply"] if ok else run.stderr, data)

        return in_background(finish)

    def cancel(self, round):
        self.server.cli("kill", "--round", round["id"]).check_returncode()

    def status(self):
        return self.server.cli("status").stdout

    def close(self):
        for run in self.runs:
            run.process.kill()
            run.process.wait()


class Mcp(Host):
    """The official client, over standard input and output."""

    def __init__(self, server):
        self.said = ""
        self._closing = contextlib.ExitStack()
        self._portal = self._closing.enter_context(start_blocking_portal())
        command = StdioServerParameters(command=CONDUCTOR, args=["mcp"], env=server.env, cwd=server.workspace)
        self._client = self._closing.enter_context(self._portal.wrap_async_context_manager(Client(command)))

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call(self, tool, give_up_seconds=60, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments, give_up_seconds)
        self.said += result.content[-1].text
        return result

    def ask(self, task, **options):
        def finish():
            result = self.call("ask", task=task, **options)
            while not result.is_error and result.structured_content["state"] != "answered":
                result = self.call("wait", round_id=result.structured_content["id"], page=options.get("page"))
            return Ended(not result.is_error, result.content[0].text, result.structured_content)

        return in_background(finish)

    def cancel(self, round):
        assert not self.call("cancel", round_id=round["id"]).is_error

    def status(self):
        return self.call("status").content[0].text

    def close(self):
        self._closing.close()
