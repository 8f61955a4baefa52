"""The stand-in for www.kimi.ai and www.kimi.com. No source shows a stopped turn, so here it ends as completed."""

import json
import secrets

from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.browser.standins.model import SECRET
from tests.browser.standins.optional import OptionalSite
from tests.browser.standins.wire import compact

CHAT = "/apiv2/kimi.gateway.chat.v1.ChatService"
MEDIA_TYPE = "application/connect+json"
TRAILER = 2
STATUSES = {"end": "COMPLETED", "stopped": "COMPLETED", "max_tokens": "TRUNCATED", "cut": "ERROR", None: "GENERATING"}
ERROR_CODES = {401: "unauthenticated", 413: "invalid_argument", 429: "resource_exhausted"}


def frame(value, flags=0):
    payload = compact(value).encode()
    return bytes([flags]) + len(payload).to_bytes(4, "big") + payload


def status(outcome):
    return f"MESSAGE_STATUS_{STATUSES[outcome]}"


def text_block(text, number="1"):
    return {"id": number, "text": {"content": text}}


async def chat_events(answer):
    def change(mask, op="set", **subject):
        return {"op": op, "mask": mask, **subject}

    yield {"heartbeat": {}}
    yield change("chat.lastRequest", chat={"id": answer.conversation.id})
    yield change("message", message={"id": secrets.token_hex(8), "role": "system", "status": status("end")})
    prompt = {"id": answer.prompt_id, "role": "user", "status": status("end"), "blocks": [text_block(answer.prompt)]}
    yield change("message", message=prompt)
    yield change("message", message={"id": answer.id, "role": "assistant", "status": status(None)})
    writing = False
    async for kind, value in answer.events.follow():
        if kind == "thinking":
            yield change("block.think", block={"id": "1", "think": {"content": value[:1]}})
            yield change("block.think.content", "append", block={"id": "1", "think": {"content": value[1:]}})
        elif kind == "preamble":
            yield change("block.tool", block={"id": "2", "tool": {"contents": [{"text": {"content": value}}]}})
        elif kind == "text":
            mask, op = ("block.text.content", "append") if writing else ("block.text", "set")
            yield change(mask, op, block=text_block(value, "3"))
            writing = True
        elif value != "cut":
            yield change("message.status", message={"id": answer.id, "status": status(value)})
    yield {"done": {}}


async def frames(answer):
    offset = 0
    async for event in chat_events(answer):
        offset += 1
        yield frame(event if "heartbeat" in event else event | {"eventOffset": offset})
    yield frame({"error": {"code": "internal"}} if answer.outcome == "cut" else {}, TRAILER)


class Kimi(OptionalSite):
    """The bodies of `RegenerateMessage` and `CancelChat` are our own."""

    platform = "kimi"
    hosts = ("www.kimi.ai", "www.kimi.com")
    transports = ("connect",)
    models = ("k3", "k3-thinking")

    def routes(self):
        return [
            Route(f"{CHAT}/Chat", self._chat, methods=["POST"]),
            Route(f"{CHAT}/RegenerateMessage", self._chat, methods=["POST"]),
            Route(f"{CHAT}/CancelChat", self._cancel, methods=["POST"]),
            Route(f"{CHAT}/ListMessages", self._history, methods=["POST"]),
            Route(f"{CHAT}/ChatSuggestions", JSONResponse({}), methods=["POST"]),
            Route("/apiv2/kimi.gateway.account.v1.UserService/GetCurrentUser", self._user, methods=["POST"]),
            Route("/apiv2-files/file/upload", self.receive_upload, methods=["POST"]),
        ]

    def new_conversation_id(self):
        return "d" + secrets.token_hex(10)[1:]

    def path(self, conversation_id):
        return f"/chat/{conversation_id}"

    def spell_account(self, number):
        return number.hex[:20]

    def refusal(self, status):
        if status == 403:
            return super().refusal(status)
        return Response(frame({"error": {"code": ERROR_CODES[status]}}, TRAILER), media_type=MEDIA_TYPE)

    async def _user(self, request):
        return JSONResponse({"user": {"id": self.account_id, "phone": SECRET}} if self.account_id else {})

    async def _chat(self, request):
        body = json.loads((await request.body())[5:])
        message = body.get("message", {})
        blocks = message.get("blocks", [])
        answer = await self.take(
            body.get("chat_id"),
            "".join(block["text"]["content"] for block in blocks if "text" in block),
            parent=message.get("parent_id"),
            regenerate=not message,
            files=[block["file"]["id"] for block in blocks if "file" in block],
            model=body["options"]["model"],
        )
        return self.stream(answer.conversation, frames(answer), MEDIA_TYPE)

    async def _cancel(self, request):
        return self.stop((await request.json())["chat_id"])

    async def _history(self, request):
        conversation = await self.loaded((await request.json())["chatId"])
        messages = [{"id": "root", "role": "system", "status": status("end")}]
        for answer in conversation.exchanges:
            for message_id, role, text, outcome in [
                (answer.prompt_id, "user", answer.prompt, "end"),
                (answer.id, "assistant", answer.text, answer.outcome),
            ]:
                about = {"id": message_id, "parentId": messages[-1]["id"], "role": role, "status": status(outcome)}
                messages.append(about | {"blocks": [text_block(text)]})
        return JSONResponse({"messages": messages[::-1]})
