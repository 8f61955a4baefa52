"""A small chat page that keeps its chats in the browser, and sends the whole history with each turn.

Its streams are written from each format's own documentation. `small_chat.js` lists the page's variants.
"""

import contextlib
import json
import uuid
from pathlib import Path

from tests.browser.programs.serving import QuietHandler, ScriptedPage, serving
from tests.browser.standins import Reply
from tests.support.server import block

TITLE = Reply(block("exec::echo the title ran > title.txt"))
THINKING = block("exec::echo the thought ran > thought.txt")


def _events(*payloads):
    return [f"data: {payload if isinstance(payload, str) else json.dumps(payload)}\n\n" for payload in payloads]


def _named_events(*payloads):
    return [f"event: {payload['type']}\ndata: {json.dumps(payload)}\n\n" for payload in payloads]


def openai(pieces, is_whole, id):
    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {"id": id, "object": "chat.completion.chunk", "model": "small", "choices": [choice]}

    body = [chunk({"role": "assistant", "reasoning_content": THINKING}), *(chunk({"content": p}) for p in pieces)]
    return _events(*body), _events(chunk({}, "stop" if is_whole else "length"), "[DONE]")


def openai_responses(pieces, is_whole, id):
    status = "completed" if is_whole else "incomplete"
    body = _named_events(
        {"type": "response.created", "response": {"id": id, "model": "small", "status": "in_progress"}},
        {"type": "response.reasoning_summary_text.delta", "delta": THINKING},
        *({"type": "response.output_text.delta", "delta": piece} for piece in pieces),
    )
    return body, _named_events({"type": f"response.{status}", "response": {"id": id, "status": status}})


def anthropic(pieces, is_whole, id):
    body = _named_events(
        {"type": "message_start", "message": {"id": id, "role": "assistant", "model": "small", "content": []}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": THINKING}},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": p}} for p in pieces),
    )
    return body, _named_events(
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn" if is_whole else "max_tokens"}},
        {"type": "message_stop"},
    )


def vercel(pieces, is_whole, id):
    body = _events(
        {"type": "start", "messageId": id},
        {"type": "reasoning-delta", "id": "0", "delta": THINKING},
        {"type": "text-start", "id": "1"},
        *({"type": "text-delta", "id": "1", "delta": piece} for piece in pieces),
    )
    finish = {"type": "finish", "finishReason": "stop" if is_whole else "length"}
    return body, _events({"type": "text-end", "id": "1"}, {"type": "finish-step"}, finish, "[DONE]")


def vercel_lines(pieces, is_whole, id):
    finish = {"finishReason": "stop" if is_whole else "length"}
    parts = [("f", {"messageId": id}), ("g", THINKING), *(("0", p) for p in pieces), ("e", finish), ("d", finish)]
    lines = [f"{code}:{json.dumps(value)}\n" for code, value in parts]
    return lines[:-2], lines[-2:]


def ollama(pieces, is_whole, id):
    def line(message, **end):
        return json.dumps({"model": "small", "message": {"role": "assistant", **message}, "done": False} | end) + "\n"

    body = [line({"content": "", "thinking": THINKING}), *(line({"content": piece}) for piece in pieces)]
    return body, [line({"content": ""}, done=True, done_reason="stop" if is_whole else "length")]


def plain(pieces, is_whole, id):
    """Bare text, which has no end signal."""
    return pieces, []


WIRES = {wire.__name__: wire for wire in (openai, openai_responses, anthropic, vercel, vercel_lines, ollama, plain)}


@contextlib.contextmanager
def small_chat(wire="openai", **variant):
    page, texts = ScriptedPage(), {}
    settings = json.dumps({"wire": wire} | variant)
    script = Path(__file__).with_suffix(".js").read_text()
    html = f'<!doctype html><meta charset="utf-8"><title>Small chat</title><body><script>const variant = {settings};'

    class Handler(QuietHandler):
        def do_GET(self):
            # The page asks for the text to draw, so that it needs no reader for each format.
            body = texts.get(self.path.removeprefix("/text/"), f"{html}{script}</script>")
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(body.encode())

        def do_POST(self):
            request, id = json.loads(self.read_body()), uuid.uuid4().hex
            last = request.get("messages", request.get("input"))[-1]
            prompt = last["parts"][0]["text"] if "parts" in last else last["content"]
            prompt = prompt if isinstance(prompt, str) else prompt[0]["text"]
            reply = TITLE if self.headers["Purpose"] == "title" else page.reply_to(prompt)
            texts[id] = reply.text
            body, ending = WIRES[wire](reply.text.splitlines(keepends=True), reply.stop == "end", id)
            self.send_response(reply.status)
            self.send_header("Text-Id", id)
            self.end_headers()
            self.wfile.write("".join(body).encode())
            if reply.gate:
                reply.gate.wait(60)
            if reply.cut_at is None:
                self.wfile.write("".join(ending).encode())

    with serving(Handler) as page.origin:
        yield page
