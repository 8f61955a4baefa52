"""The stand-in for chat.deepseek.com. How a chat is created and a file is uploaded is our own."""

from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.browser.standins.model import SECRET
from tests.browser.standins.optional import OptionalSite
from tests.browser.standins.site import new_id
from tests.browser.standins.wire import sse

STATUSES = {None: "WIP", "end": "FINISHED", "stopped": "INCOMPLETE", "max_tokens": "INCOMPLETE", "cut": "INCOMPLETE"}
FRAGMENT_TYPES = {"thinking": "THINK", "preamble": "TIP", "text": "RESPONSE"}
TOO_MANY_MESSAGES = 3


def wrapped(data, code=0):
    return JSONResponse({"code": 0, "msg": "", "data": {"biz_code": code, "biz_msg": "", "biz_data": data}})


async def patches(answer):
    """Each is (path, operation, value). The first is the snapshot, which already holds the first text."""
    last_type = None
    async for kind, value in answer.events.follow():
        if kind == "end":
            break
        fragment = {"type": FRAGMENT_TYPES[kind], "content": value}
        if last_type is None:
            message = {"message_id": answer.id, "model": "", "role": "ASSISTANT", "status": "WIP"}
            yield "", "SET", {"response": message | {"fragments": [fragment]}}
        elif last_type == fragment["type"]:
            yield "response/fragments/-1/content", "APPEND", value
        else:
            yield "response/fragments/-1/status", "SET", "FINISHED"
            yield "response/fragments", "APPEND", [fragment]
        last_type = fragment["type"]
    if last_type and answer.outcome != "cut":
        yield "response", "BATCH", [{"p": "quasi_status", "v": STATUSES[answer.outcome]}]
        yield "response/status", "SET", STATUSES[answer.outcome]


async def events(answer):
    ids = {"request_message_id": answer.prompt_id, "response_message_id": answer.id}
    yield sse(ids | {"model_type": answer.model}, "ready")
    yield sse({"updated_at": 1791472450.5}, "update_session") + ": \n\n"
    previous = {"p": "", "o": "SET"}
    async for path, operation, value in patches(answer):
        current = {"p": path, "o": operation}
        yield sse({key: each for key, each in current.items() if each != previous[key]} | {"v": value})
        previous = current
    if answer.outcome != "cut":
        yield sse({}, "finish") + sse({"content": "A title"}, "title") + sse({"auto_resume": False}, "close")


class DeepSeek(OptionalSite):
    platform = "deepseek"
    hosts = ("chat.deepseek.com",)
    models = ("default", "expert")

    def routes(self):
        return [
            Route("/api/v0/chat_session/create", lambda request: wrapped({"id": new_id()}), methods=["POST"]),
            Route("/api/v0/chat/stop_stream", self._stop_stream, methods=["POST"]),
            Route("/api/v0/chat/history_messages", self._history),
            Route("/api/v0/chat/{action}", self._turn, methods=["POST"]),
            Route("/api/v0/users/current", lambda request: wrapped({"id": self.account_id, "token": SECRET})),
            Route("/api/v0/file/upload_file", self.receive_upload, methods=["POST"]),
        ]

    def path(self, conversation_id):
        return f"/a/chat/s/{conversation_id}"

    def add_conversation(self, *exchanges):
        conversation_id = super().add_conversation(*exchanges)
        for number, exchange in enumerate(self.conversation(conversation_id).exchanges):
            exchange.prompt_id, exchange.id = 2 * number + 1, 2 * number + 2
        return conversation_id

    def refusal(self, status):
        return wrapped(None, TOO_MANY_MESSAGES) if status == 429 else super().refusal(status)

    async def _turn(self, request):
        sent, action = await request.json(), request.path_params["action"]
        exchanges = self.conversation(sent["chat_session_id"]).exchanges
        last_id = exchanges[-1].id if exchanges else 0
        answer = await self.take(
            sent["chat_session_id"],
            sent.get("prompt"),
            parent=sent.get("parent_message_id"),
            regenerate=action == "regenerate",
            files=sent.get("ref_file_ids", []),
            model=sent.get("model_type"),
            prompt_id=last_id + 1,
            answer_id=last_id + 2,
        )
        return self.stream(answer.conversation, events(answer))

    async def _stop_stream(self, request):
        return self.stop((await request.json())["chat_session_id"])

    async def _history(self, request):
        conversation = await self.loaded(request.query_params["chat_session_id"])
        messages = []

        def add(message_id, role, status, fragment_type, content):
            parent_id = messages[-1]["message_id"] if messages else None
            message = {"message_id": message_id, "parent_id": parent_id, "role": role, "status": status}
            messages.append(message | {"fragments": [{"type": fragment_type, "content": content}]})

        for exchange in conversation.exchanges:
            add(exchange.prompt_id, "USER", "FINISHED", "REQUEST", exchange.prompt)
            add(exchange.id, "ASSISTANT", STATUSES[exchange.outcome], "RESPONSE", exchange.text)
        session = {"id": conversation.id, "current_message_id": messages[-1]["message_id"] if messages else None}
        return wrapped({"chat_session": session, "chat_messages": messages, "cache_control": "REPLACE"})
