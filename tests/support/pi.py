"""Real Pi in RPC mode, with Conductor's extension installed and a scripted model on loopback."""

import functools
import json
import queue
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.hosts import Ended, Host, flags, in_background
from tests.support.needs import missing
from tests.support.waiting import wait_until

TESTS = Path(__file__).parents[1]
PI = TESTS / "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"


@functools.cache
def pi_command():
    if not PI.exists():
        missing("Pi is not installed: run `npm install` in tests/")
    for node in filter(None, map(shutil.which, ["node", str(TESTS.parent / ".tools/bin/node")])):
        version = subprocess.run([node, "-p", "process.versions.node"], capture_output=True, text=True).stdout
        if [int(part) for part in version.split(".")[:2]] >= [22, 19]:
            return [node, str(PI), "--model", "mock/m"]
    return missing("Pi needs Node 22.19 or newer, on PATH or in .tools/bin")


class Model(ThreadingHTTPServer):
    """Streams chat completions. Put a text, or a (tool, arguments) pair, in `replies`; a request waits for one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Completions)
        self.replies, self.heard = queue.SimpleQueue(), []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, request, client_address):
        """Pi hangs up when it is aborted."""


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append(json.dumps(request["messages"][-1]))
        reply = self.server.replies.get()
        if isinstance(reply, str):
            delta, reason = {"content": reply}, "stop"
        else:
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            call = {"index": 0, "id": "call1", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in ({"delta": {"role": "assistant"} | delta}, {"delta": {}, "finish_reason": reason}):
            self.wfile.write(f"data: {json.dumps({'id': 'c', 'choices': [{'index': 0} | choice]})}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *args):
        pass


class Pi(Host):
    def __init__(self, server, folder):
        self.server, self.command, self.model = server, pi_command(), Model()
        # No provider's key is passed on, so the scripted model is the only one that Pi can reach.
        kept = {name: value for name, value in server.env.items() if name in ("PATH", "CONDUCTOR_HOME")}
        self.env = kept | {"HOME": str(folder), "PI_OFFLINE": "1", "PI_CODING_AGENT_DIR": str(folder)}
        server.cli("pi", "install", env=self.env).check_returncode()
        url = f"http://127.0.0.1:{self.model.server_port}/v1"
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "x", "models": [{"id": "m"}]}
        (folder / "models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        self.start()

    def start(self, *arguments):
        self.events = []
        self.process = subprocess.Popen(
            [*self.command, "--mode", "rpc", *arguments],
            env=self.env,
            cwd=self.server.workspace,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        in_background(lambda: [self.events.append(json.loads(line)) for line in self.process.stdout])

    def send(self, type, **fields):
        self.process.stdin.write(json.dumps({"type": type, **fields}).encode() + b"\n")
        self.process.stdin.flush()

    def find(self, since=0, **fields):
        return [event for event in self.events[since:] if fields.items() <= event.items()]

    def expect(self, since=0, **fields):
        return wait_until(lambda: self.find(since, **fields), what=f"Pi to report {fields}")[0]

    def respond(self, dialog, **answer):
        self.send("extension_ui_response", id=dialog["id"], **answer)

    @property
    def said(self):
        return "\n".join(event["message"] for event in self.find(method="notify"))

    def type(self, line):
        """Return where the events that follow begin."""
        since = len(self.events)
        self.send("prompt", message=line)
        return since

    def act(self, line):
        """Run an action that ends in an answer from the chat, or in an error."""
        since = self.type(f"/conductor {line}")

        def ended():
            for event in self.find(since, type="message_end"):
                if (message := event["message"]).get("customType") == "conductor":
                    return Ended(True, message["content"].split("\n\n", 1)[1], message["details"])
            return next((Ended(False, event["message"]) for event in self.find(since, notifyType="error")), None)

        return in_background(lambda: wait_until(ended, 60, "the action to end"))

    def ask(self, task, **options):
        return self.act(" ".join(["ask", *(f'"{word}"' for word in flags(**options)), task]))

    def cancel(self, round):
        self.type(f"/conductor kill --round {round['id']}")

    def status(self):
        return self.expect(self.type("/conductor status"), method="notify")["message"]

    def quit(self):
        self.process.stdin.close()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
        assert not self.find(type="extension_error")

    def close(self):
        self.quit()
        self.model.shutdown()
        self.model.server_close()
