"""The stand-in for chat.z.ai. How a file is sent, and an answer is stopped or regenerated, is our own."""

from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.browser.standins.model import SECRET
from tests.browser.standins.optional import OptionalSite
from tests.browser.standins.site import new_id
from tests.browser.standins.wire import sse


def completion(**data):
    return sse({"type": "chat:completion", "data": data})


async def events(answer):
    async for kind, value in answer.events.follow():
        if kind == "thinking":
            yield completion(delta_content=value, phase="thinking")
        elif kind == "preamble":
            yield completion(delta_content=value, phase="tool_response")
            yield completion(phase="done", done=True, scope="subagent")
        elif kind == "text":
            yield completion(phase="other", usage={"total_tokens": len(answer.text)})
            yield completion(delta_content=value, phase="answer")
        elif value in ("end", "stopped"):
            # How a stopped answer ends is unknown, so this takes the worse case.
            yield completion(phase="done", done=True)


def messages_of(conversation):
    """By id, from the first to the last."""
    messages, leaf = {}, None
    for exchange in conversation.exchanges:
        prompt = {"id": exchange.prompt_id, "parentId": leaf, "role": "user", "content": exchange.prompt}
        answer = {
            "id": exchange.id,
            "parentId": exchange.prompt_id,
            "role": "assistant",
            "content_blocks": [{"type": "reasoning", "content": "Hm."}, {"type": "text", "content": exchange.text}],
            "done": exchange.outcome in ("end", "stopped"),
            "error": None,
        }
        messages |= {exchange.prompt_id: prompt, exchange.id: answer}
        leaf = exchange.id
    return messages


class Zai(OptionalSite):
    platform = "zai"
    hosts = ("chat.z.ai",)
    models = ("glm-5", "glm-5-air")

    def routes(self):
        return [
            Route("/api/v1/chats/new", lambda request: JSONResponse({"id": new_id()}), methods=["POST"]),
            Route("/api/v1/chats/{id}", self._tree),
            Route("/api/v1/chats/{id}/messages/batch", self._batch, methods=["POST"]),
            Route("/api/v2/chat/completions", self._turn, methods=["POST"]),
            Route("/api/v1/auths/", lambda request: JSONResponse({"id": self.account_id, "token": SECRET})),
            Route("/api/v1/files/", self.receive_upload, methods=["POST"]),
        ]

    def path(self, conversation_id):
        return f"/c/{conversation_id}"

    def refusal(self, status):
        if status == 429:
            failure = completion(phase="done", done=True, error={"code": 429, "detail": "Too many requests"})
            return Response(failure, media_type="text/event-stream")
        return super().refusal(status)

    async def _turn(self, request):
        sent = await request.json()
        exchanges = self.conversation(sent["chat_id"]).exchanges
        answer = await self.take(
            sent["chat_id"],
            sent["messages"][-1]["content"],
            parent=sent["current_user_message_parent_id"],
            regenerate=bool(exchanges) and exchanges[-1].prompt_id == sent["current_user_message_id"],
            files=sent["files"],
            model=sent["model"],
            prompt_id=sent["current_user_message_id"],
            answer_id=sent["id"],
        )
        return self.stream(answer.conversation, events(answer))

    async def _tree(self, request):
        messages = messages_of(await self.loaded(request.path_params["id"]))
        nodes = {
            key: {name: message[name] for name in ("id", "parentId", "role")}
            | {"childrenIds": [child["id"] for child in messages.values() if child["parentId"] == key]}
            for key, message in messages.items()
        }
        history = {"messages": nodes, "currentId": next(reversed(nodes), None)}
        return JSONResponse({"id": request.path_params["id"], "chat": {"history": history}})

    async def _batch(self, request):
        messages = messages_of(self.conversation(request.path_params["id"]))
        return JSONResponse({"data": {key: messages[key] for key in (await request.json())["ids"]}})
