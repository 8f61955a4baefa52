"""An MCP server on standard input and output that can misbehave. It needs no SDK, and so starts at once.

Its argument is a folder. It notes its starts and calls there, and files there tell it how to start.
"""

import base64
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
TEXT = {"type": "object", "properties": {"text": {"type": "string", "description": "Any text."}}, "required": ["text"]}
TOOLS = {
    "echoText": {"description": "Say it back. At once.", "inputSchema": TEXT | {"additionalProperties": False}},
    "answer": {"description": "Give the arguments as the whole result."},
    "look": {"annotations": {"readOnlyHint": True}},
    "grow": {"inputSchema": TEXT},
    **{name: {} for name in ("about", "hang", "die", "refuse", "endless_line", "endless_lines", "grow_quietly")},
    "has space": {},
}


def note(name, line):
    with (Path(sys.argv[1]) / name).open("a") as file:
        print(line, file=file)


def send(**message):
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    sys.stdout.flush()


def call(id, name, arguments):
    note("calls", name)
    text = arguments.get("text", "done")
    match name:
        case "answer":
            return send(id=id, result={"content": []} | arguments)
        case "about":
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            text = json.dumps({"child": child.pid, "cwd": str(Path.cwd()), "env": dict(os.environ)})
        case "hang":
            while not (Path(sys.argv[1]) / "release").exists():
                time.sleep(0.02)
        case "die":
            os._exit(3)
        case "refuse":
            return send(id=id, error={"code": -32602, "message": "Not today"})
        case "endless_line" | "endless_lines":
            while True:
                os.write(1, b"x" * 65536 if name == "endless_line" else b"noise\n" * 1000)
        case "grow":
            TOOLS[text] = {}
            send(method="notifications/tools/list_changed")
        case "grow_quietly":
            TOOLS["quiet"] = {}
    return send(id=id, result={"content": [{"type": "text", "text": text}]})


def main():
    folder = Path(sys.argv[1])
    note("starts", os.getpid())
    print("A banner that is not JSON", flush=True)
    print("a private remark, and the key", os.environ.get("API_KEY"), file=sys.stderr, flush=True)
    if (folder / "broken").exists():
        sys.exit(7)
    while (folder / "stuck").exists():
        time.sleep(0.02)
    for line in sys.stdin:
        request = json.loads(line)
        id, params = request.get("id"), request.get("params", {})
        match request["method"]:
            case "initialize":
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "unruly", "version": "1"}}
                send(id=id, result=about | {"protocolVersion": params["protocolVersion"]})
            case "tools/list":
                tools = [{"name": name, "inputSchema": {"type": "object"}} | tool for name, tool in TOOLS.items()]
                page = {"tools": tools[3:]} if params.get("cursor") else {"tools": tools[:3], "nextCursor": "rest"}
                send(id=id, result=page)
            case "tools/call":
                threading.Thread(target=call, args=(id, params["name"], params.get("arguments") or {})).start()
            case "notifications/cancelled":
                note("calls", "cancelled")
            case _ if id is not None:
                send(id=id, error={"code": -32601, "message": "No such method"})


def encoded(data):
    return base64.b64encode(data).decode()


if __name__ == "__main__":
    main()
