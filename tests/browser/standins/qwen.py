"""The stand-in for chat.qwen.ai. How a chat is created, a file is sent and an answer is regenerated is our own."""

from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.browser.standins.model import SECRET
from tests.browser.standins.optional import OptionalSite
from tests.browser.standins.site import new_id
from tests.browser.standins.wire import sse


def wrapped(data, success=True):
    return JSONResponse({"success": success, "data": data})


async def payloads(answer):
    def delta(phase, content="", status="typing", role="assistant"):
        change = {"role": role, "content": content, "phase": phase, "status": status}
        return {"choices": [{"delta": change}], "response_id": answer.id}

    ids = {"chat_id": answer.conversation.id, "parent_id": answer.prompt_id, "response_id": answer.id}
    yield {"response.created": ids | {"response_index": "0"}}
    yield {"response.info": {"action": "keep_alive"}}
    async for kind, value in answer.events.follow():
        if kind == "thinking":
            yield delta("think", value)
            yield delta("think", status="finished")
        elif kind == "preamble":
            yield delta("web_search", value, "finished", "function")
        elif kind == "text":
            yield delta("answer", value)
        elif value in ("end", "stopped"):
            # Whether a stopped answer is also called finished is unknown, so this takes the worse case.
            yield delta("answer", status="finished")
    if answer.outcome == "stopped":
        yield {"response.stopped": {"response_id": answer.id}}


class Qwen(OptionalSite):
    platform = "qwen"
    hosts = ("chat.qwen.ai",)
    models = ("qwen3-max", "qwen3-coder-plus")

    def routes(self):
        return [
            Route("/api/v2/chats/new", lambda request: wrapped({"id": new_id()}), methods=["POST"]),
            Route("/api/v2/chats/{id}", self._history),
            Route("/api/v2/chat/completions", self._turn, methods=["POST"]),
            Route("/api/v2/chat/completions/stop", self._stop_turn, methods=["POST"]),
            Route("/api/v1/auths/", lambda request: JSONResponse({"id": self.account_id, "token": SECRET})),
            Route("/api/v1/files/", self.receive_upload, methods=["POST"]),
        ]

    def path(self, conversation_id):
        return f"/c/{conversation_id}"

    def refusal(self, status):
        if status == 429:
            return wrapped({"code": "RateLimited", "details": "You have reached today's limit."}, success=False)
        return super().refusal(status)

    async def _turn(self, request):
        sent = await request.json()
        [message] = sent["messages"]
        answer = await self.take(
            sent["chat_id"],
            message["content"],
            parent=sent["parent_id"],
            regenerate=message["user_action"] == "retry",
            files=message["files"],
            model=sent["model"],
        )
        return self.stream(answer.conversation, (sse(payload) async for payload in payloads(answer)))

    async def _stop_turn(self, request):
        return self.stop(request.query_params["chat_id"])

    async def _history(self, request):
        conversation = await self.loaded(request.path_params["id"])
        messages, leaf = {}, None
        for exchange in conversation.exchanges:
            prompt = {"id": exchange.prompt_id, "role": "user", "parentId": leaf, "content": exchange.prompt}
            answer = {
                "id": exchange.id,
                "role": "assistant",
                "parentId": exchange.prompt_id,
                "content": "",
                "content_list": [{"phase": "think", "content": "Hm."}, {"phase": "answer", "content": exchange.text}],
                "done": exchange.outcome is not None,
                "is_stop": exchange.outcome not in (None, "end"),
            }
            messages |= {exchange.prompt_id: prompt, exchange.id: answer}
            leaf = exchange.id
        history = {"messages": messages, "currentId": leaf}
        return wrapped({"id": conversation.id, "user_id": self.account_id, "chat": {"history": history}})
