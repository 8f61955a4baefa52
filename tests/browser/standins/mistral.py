"""The stand-in for chat.mistral.ai. How a chat is loaded, a file is sent and an answer is stopped is our own."""

from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.browser.standins.optional import OptionalSite
from tests.browser.standins.wire import compact


def line(number, value):
    return f"{number}:{compact(value)}\n"


def update(message_id, operation, path, value):
    patches = [{"op": operation, "path": path, "value": value}]
    return line(15, {"json": {"type": "message", "messageId": message_id, "messageVersion": 0, "patches": patches}})


async def lines(answer, account_id, is_new):
    common = {"chatId": answer.conversation.id, "createdById": account_id, "model": None, "contentChunks": None}
    prompt = common | {"role": "user", "id": answer.prompt_id, "content": answer.prompt, "generationStatus": "success"}
    message = common | {"role": "assistant", "id": answer.id, "parentId": answer.prompt_id, "content": ""}
    if is_new:
        yield line(15, {"json": {"type": "bootstrap", "chat": {"id": answer.conversation.id}, "messages": [prompt]}})
    yield update(answer.prompt_id, "replace", "/", prompt)
    yield line(16, {"json": {"disclaimers": []}})
    yield update(answer.id, "replace", "/", message | {"generationStatus": "in-progress"})
    kinds = []
    async for kind, value in answer.events.follow():
        if kind == "end":
            break
        chunk = {"type": "text", "text": value, "_context": None if kind == "text" else {"type": "reasoning"}}
        if not kinds:
            yield update(answer.id, "replace", "/contentChunks", [chunk])
        elif kinds[-1] != kind:
            yield update(answer.id, "add", f"/contentChunks/{len(kinds)}", chunk)
        else:
            yield update(answer.id, "append", f"/contentChunks/{len(kinds) - 1}/text", value)
            continue
        kinds.append(kind)
    # How a stopped answer ends is unknown, so this takes the worse case.
    if answer.outcome in ("end", "stopped"):
        yield update(answer.id, "replace", "/generationStatus", "success")
    if answer.outcome != "cut":
        yield line(8, None) + line(15, {"json": {"type": "chat", "generatedTitle": "A title"}})


class Mistral(OptionalSite):
    platform = "mistral"
    hosts = ("chat.mistral.ai",)
    new_chat_path = "/work"

    def routes(self):
        return [
            Route("/api/chat", self._turn, methods=["POST"]),
            Route("/standin/history/{id}", self._history),
            Route("/standin/upload", self.receive_upload, methods=["POST"]),
        ]

    def path(self, conversation_id):
        return f"/work/{conversation_id}"

    def refusal(self, status):
        if status == 429:
            failure = line(6, {"category": "rate_limit", "retryAfterSeconds": 60}) + line(8, None)
            return Response(failure, media_type="text/event-stream")
        return super().refusal(status)

    async def _turn(self, request):
        sent = await request.json()
        is_new = sent["mode"] == "create"
        exchanges = [] if is_new else self.conversation(sent["chatId"]).exchanges
        answer = await self.take(
            sent.get("chatId"),
            "".join(part["text"] for part in sent["content" if is_new else "messageInput"]),
            # A request names no parent, so a message always goes at the end.
            parent=exchanges[-1].id if exchanges else None,
            regenerate=False,
            files=sent["files"],
            model=None,
            prompt_id=sent.get("messageId"),
        )
        return self.stream(answer.conversation, lines(answer, self.account_id, is_new))

    async def _history(self, request):
        messages = []
        for exchange in (await self.loaded(request.path_params["id"])).exchanges:
            messages.append({"id": exchange.prompt_id, "role": "user", "text": exchange.prompt})
            messages.append(
                {"id": exchange.id, "role": "assistant", "text": exchange.text, "streaming": not exchange.outcome}
            )
        return JSONResponse(messages)
