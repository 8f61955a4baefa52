"""The least that a site can be: one page, at any address, and one request that always names the same parent."""

import dataclasses
import json
from urllib.parse import parse_qs

from starlette.applications import Starlette
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route


def _events(*payloads):
    return "".join(f"data: {json.dumps(payload)}\n\n" for payload in payloads)


def _chatgpt(conversation_id, answer_id, text):
    message = {
        "id": answer_id,
        "author": {"role": "assistant"},
        "recipient": "all",
        "status": "finished_successfully",
        "end_turn": True,
        "content": {"content_type": "text", "parts": [text]},
    }
    return _events({"message": message, "conversation_id": conversation_id}) + "data: [DONE]\n\n"


def _claude(_conversation_id, answer_id, text):
    return _events(
        {"type": "message_start", "message": {"uuid": answer_id}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": text}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        {"type": "message_stop"},
    )


def _gemini(conversation_id, answer_id, text):
    candidate = [f"rc_{answer_id}", [text], {"9": [2]}]
    response = [None, [conversation_id, f"r_{answer_id}"], None, None, [candidate], {"15": True}]
    return ")]}'\n\n" + json.dumps([["wrb.fr", None, json.dumps(response)]]) + "\n"


@dataclasses.dataclass
class Layout:
    """`url` may hold the conversation's id. The request's body is `before`, the prompt as JSON, and `after`."""

    markup: str
    url: str
    before: str
    after: str
    answer: object
    form: str | None = None


LAYOUTS = {
    "chatgpt": Layout(
        '<div id="prompt-textarea"><div id="editor"></div></div><button data-testid="send-button">Send</button>',
        "/backend-api/f/conversation",
        '{"parent_message_id":"root","messages":[{"content":{"parts":[',
        "]}}]}",
        _chatgpt,
    ),
    "claude": Layout(
        '<div id="editor"></div><input type="file" data-testid="file-upload">'
        '<button aria-label="Send message">Send</button>',
        "/api/organizations/o/chat_conversations/{}/completion",
        '{"parent_message_uuid":"root","prompt":',
        "}",
        _claude,
    ),
    "gemini": Layout(
        '<rich-textarea><div id="editor"></div></rich-textarea><button class="send-button">Send</button>',
        "/_/BardChatUi/data/assistant.lamda.BardFrontendService/StreamGenerate",
        "[[",
        "]]",
        _gemini,
        form="f.req",
    ),
}


def strip_bare(site, conversation_id, *answers):
    """Replace a stand-in's pages and requests. Returns the list that takes the body of each turn request."""
    layout, bodies = LAYOUTS[site.platform], []

    async def page(_request):
        request = {"url": layout.url.format(conversation_id), "before": layout.before, "after": layout.after}
        return HTMLResponse(
            '<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="/standin/assets/bare.css">'
            f'<nav><a href="#">New chat</a></nav><main>{layout.markup}</main>'
            f"<script>window.bareRequest = {json.dumps(request | {'form': layout.form})}</script>"
            '<script src="/standin/assets/bare.js"></script>'
        )

    async def turn(request):
        body = (await request.body()).decode()
        bodies.append(parse_qs(body)[layout.form][0] if layout.form else body)
        text = answers[len(bodies) - 1] if len(bodies) <= len(answers) else "Done."
        return Response(layout.answer(conversation_id, f"a{len(bodies)}", text), media_type="text/event-stream")

    assets = [route for route in site.app.routes if route.path.startswith("/standin/assets/")]
    site.app = Starlette(routes=[*assets, Route("/{path:path}", turn, methods=["POST"]), Route("/{path:path}", page)])
    return bodies
