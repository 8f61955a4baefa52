"""Starting the two programs, and the scripted model behind each."""

import contextlib
import http.client
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.browser.harness import require
from tests.browser.programs.blank_model import write_blank_model
from tests.browser.standins import Reply
from tests.support.server import free_port
from tests.support.waiting import wait_until

TOOLS = Path(__file__).parents[3] / ".tools"


class ScriptedPage:
    """`script` takes texts, `Reply`s and functions of the prompt. The last one answers every further prompt."""

    def __init__(self):
        self.origin, self.prompts, self._script = "", [], ["OK."]

    def script(self, *replies):
        self._script = list(replies)

    def reply_to(self, prompt):
        reply = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        self.prompts.append(prompt)
        reply = reply(prompt) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply)


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):  # a page that stops an answer hangs up
            super().handle()

    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))


@contextlib.contextmanager
def serving(handler):
    """Yield the origin of a server on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def _running(command, folder, port, ready_path, **environment):
    """The program gets none of this process's environment, so no proxy, token or cache of the machine's."""
    output = folder / "program.out"

    def is_ready():
        assert process.poll() is None, output.read_text()
        with contextlib.suppress(OSError), contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as link:
            link.request("GET", ready_path)
            return link.getresponse().status == 200

    with output.open("w") as file:
        environment |= {"HOME": str(folder), "TMPDIR": str(folder), "PATH": os.defpath}
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    try:
        wait_until(is_ready, 120, f"{command[0]} to start")
        yield output
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def llama_cpp(folder):
    """`llama-server`, behind a front that puts a grammar in each chat request, which allows only the scripted text.

    The page and every byte of each stream are llama.cpp's own.
    """
    program, page, port = require(str(TOOLS / "llama/bin/llama-server")), ScriptedPage(), free_port()

    class Front(QuietHandler):
        def forward(self):
            body, reply = self.read_body(), Reply()
            if self.path.endswith("/chat/completions"):
                request = json.loads(body)
                reply = page.reply_to(request["messages"][-1]["content"])
                # With a token for each byte, the real history would overflow the context.
                request["messages"] = [{"role": "user", "content": "Go"}]
                request["grammar"] = f"root ::= {json.dumps(reply.text, ensure_ascii=False)}"
                if reply.stop == "max_tokens":
                    request["max_tokens"] = len(reply.text) - 1
                body = json.dumps(request).encode()
            headers = dict(self.headers) | {"Content-Length": str(len(body))}
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as link:
                link.request(self.command, self.path, body, headers)
                response = link.getresponse()
                self.send_response(response.status)
                for name, value in response.getheaders():
                    if name.lower() not in ("transfer-encoding", "keep-alive", "connection"):
                        self.send_header(name, value)
                self.end_headers()
                for line in response:
                    if reply.gate and b'"finish_reason":"' in line:
                        reply.gate.wait(60)
                    self.wfile.write(line)

        do_GET = do_HEAD = do_POST = forward

    write_blank_model(folder / "blank.gguf")
    options = ["--offline", "--model", "blank.gguf", "--chat-template", "chatml", "--threads", "1", "--parallel", "1"]
    with (
        _running([program, *options, "--host", "127.0.0.1", "--port", str(port)], folder, port, "/health"),
        serving(Front) as page.origin,
    ):
        yield page


@contextlib.contextmanager
def gradio(folder):
    python, page, port = require(str(TOOLS / "gradio/bin/python")), ScriptedPage(), free_port()

    class Model(QuietHandler):
        def do_POST(self):
            reply = page.reply_to(json.loads(self.read_body()))
            self.send_response(200)
            self.end_headers()
            for line in reply.text.splitlines(keepends=True):
                self.wfile.write(f"{json.dumps(line)}\n".encode())
            if reply.gate:
                reply.gate.wait(60)

    with serving(Model) as model:
        command = [python, Path(__file__).with_name("gradio_chat.py"), str(port), model]
        with _running(command, folder, port, "/", GRADIO_ANALYTICS_ENABLED="False", HF_HUB_OFFLINE="1") as output:
            page.origin = f"http://127.0.0.1:{port}"
            yield page
    assert "Refused to reach" not in output.read_text()
