"""The stand-in for chatgpt.com."""

import contextlib
import time

from starlette.responses import JSONResponse
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocketDisconnect

from tests.browser.standins.model import SECRET
from tests.browser.standins.site import Site, new_id
from tests.browser.standins.wire import changed_format, sse

DONE = "data: [DONE]\n\n"
TEXT = "/message/content/parts/0"
FINISH = {"end": "stop", "max_tokens": "max_tokens", "stopped": "interrupted", "cut": "interrupted"}
# Where the first response of a resumed turn ends: after the first piece of a plain answer's text.
FRAMES_BEFORE_RESUME = 6


def message(message_id, role, text, metadata=None, **fields):
    return {
        "id": message_id,
        "author": {"role": role, "name": None, "metadata": {}},
        "create_time": time.time(),
        "content": {"content_type": "text", "parts": [text]},
        "status": "finished_successfully",
        "end_turn": None,
        "metadata": metadata or {},
        "recipient": "all",
        "channel": None,
        **fields,
    }


def answer_message(answer, text, outcome=None, **metadata):
    metadata |= {"model_slug": answer.model, "parent_id": answer.prompt_id}
    if not outcome:
        return message(answer.id, "assistant", text, metadata, status="in_progress", channel="final")
    metadata["finish_details"] = {"type": FINISH[outcome]}
    return message(answer.id, "assistant", text, metadata, end_turn=True, channel="final")


def opening_messages(answer):
    if answer.kind != "regenerate":
        yield message(answer.prompt_id, "user", answer.prompt)
    yield message(new_id(), "system", "", {"is_visually_hidden_from_conversation": True}, end_turn=True)


def aside(kind, text):
    if kind == "preamble":
        flags = {"is_thinking_preamble_message": True}
        return message(new_id(), "assistant", text, flags, end_turn=False, channel="commentary")
    thoughts = {"content_type": "thoughts", "thoughts": [{"summary": "Thinking", "content": text}]}
    return message(new_id(), "assistant", "", content=thoughts, end_turn=False)


def root(answer, content):
    return {"message": content, "conversation_id": answer.conversation.id, "error": None}


def control(answer, kind, **fields):
    return sse({"type": kind, "conversation_id": answer.conversation.id, **fields})


async def whole_messages(answer):
    for content in opening_messages(answer):
        yield sse(root(answer, content))
    text = ""
    async for kind, value in answer.events.follow():
        if kind == "text":
            text += value
            yield sse(root(answer, answer_message(answer, text)))
        elif kind != "end":
            yield sse(root(answer, aside(kind, value)))
        elif value in ("end", "max_tokens"):
            yield sse(root(answer, answer_message(answer, text, value))) + DONE


async def deltas(answer, merged=False):
    """With `merged`, the text streams twice, interleaved: as the visible message and as a fragment in a later slot."""
    previous, slots, writing = {"c": 0, "p": "", "o": "add"}, iter(range(1000)), []

    def delta(slot, path, operation, value):
        current = {"c": slot, "p": path, "o": operation}
        changed = {key: item for key, item in current.items() if previous[key] != item}
        previous.update(current)
        return sse({**changed, "v": value}, "delta")

    yield sse("v1", "delta_encoding")
    yield control(answer, "resume_conversation_token", token=SECRET)
    for content in opening_messages(answer):
        yield delta(next(slots), "", "add", root(answer, content))
    async for kind, value in answer.events.follow():
        if kind in ("thinking", "preamble"):
            yield delta(next(slots), "", "add", root(answer, aside(kind, value)))
            continue
        if not writing:
            contents = [answer_message(answer, "")]
            if merged:
                fragment = answer_message(answer, "", is_message_fragment=True, merged_message_id=answer.id)
                fragment["id"] = new_id()
                visible = answer_message(answer, "", is_merged_message=True, source_message_ids=[fragment["id"]])
                contents = [visible, fragment]
            for content in contents:
                writing.insert(0, next(slots))
                yield delta(writing[0], "", "add", root(answer, content))
        if kind == "text":
            for slot in writing:
                yield delta(slot, TEXT, "append", value)
        elif value in ("end", "max_tokens"):
            closing = [
                {"p": "/message/status", "o": "replace", "v": "finished_successfully"},
                {"p": "/message/end_turn", "o": "replace", "v": True},
                {"p": "/message/metadata", "o": "append", "v": {"finish_details": {"type": FINISH[value]}}},
            ]
            for slot in writing:
                yield delta(slot, "", "patch", closing)
            yield control(answer, "server_ste_metadata", metadata={"message_id": answer.prompt_id})
            yield control(answer, "message_stream_complete")
            yield DONE


class ChatGPT(Site):
    """Whether a resumed stream starts again is unknown, so `resume` replays it and `resume-continued` does not."""

    platform = "chatgpt"
    hosts = ("chatgpt.com", "ws.chatgpt.com")
    transports = ("delta", "whole", "handoff", "resume", "resume-continued", "merged", "changed")
    models = ("gpt-6", "gpt-6-thinking", "gpt-6-mini")
    defaults = {"attaches_pastes_over": 10_000}
    requires_trusted_types = False  # `insertHTML` with a plain string is known to work there

    def __init__(self, *args):
        super().__init__(*args)
        self._topics = {}

    def routes(self):
        socket = JSONResponse({"websocket_url": f"wss://ws.chatgpt.com/ws/user?verify={SECRET}"})
        return [
            Route("/backend-api/f/conversation", self._turn, methods=["POST"]),
            Route("/backend-api/conversation", self._turn, methods=["POST"]),
            Route("/backend-api/f/conversation/prepare", JSONResponse({"conduit_token": SECRET}), methods=["POST"]),
            Route("/backend-api/f/conversation/resume", self._resume, methods=["POST"]),
            Route("/backend-api/conversation/{id}", self._history),
            Route("/backend-api/me", self._me),
            Route("/backend-api/celsius/ws/user", socket),
            Route("/backend-api/files", lambda request: JSONResponse({"file_id": new_id()}), methods=["POST"]),
            Route("/backend-api/files/{id}/bytes", self.receive_upload, methods=["PUT"]),
            Route("/backend-api/files/{id}/uploaded", JSONResponse({"status": "success"}), methods=["POST"]),
            WebSocketRoute("/ws/user", self._socket),
        ]

    @property
    def new_chat_path(self):
        return f"/g/{self.settings.project}/project" if self.settings.project else "/"

    def path(self, conversation_id):
        project = f"/g/{self.settings.project}" if self.settings.project else ""
        return project + self.settings.chat_path.format(id=conversation_id)

    def spell_account(self, number):
        return f"user-{number.hex[:24]}"

    def error_body(self, status):
        return {"detail": {"clears_in": 3600} if status == 429 else "Unauthorized"}

    async def _me(self, request):
        return JSONResponse({"id": self.account_id, "email": f"{self.settings.account}@example.com"})

    async def _turn(self, request):
        body = await request.json()
        prompt = body["messages"][0]
        answer = await self.take(
            body.get("conversation_id"),
            prompt["content"]["parts"][0],
            parent=body["parent_message_id"],
            regenerate=body["action"] == "variant",
            files=[file["id"] for file in prompt["metadata"]["attachments"]],
            model=body["model"],
            prompt_id=prompt["id"],
        )
        return self.stream(answer.conversation, self._first_response(answer, body["transport"]))

    def _first_response(self, answer, transport):
        if transport in ("delta", "merged"):
            return deltas(answer, merged=transport == "merged")
        if transport in ("whole", "changed"):
            return whole_messages(answer) if transport == "whole" else changed_format(answer)
        return self._hand_over(answer, transport)

    async def _hand_over(self, answer, transport):
        topic = f"conversation-turn-{answer.id}"
        frames = self.record(deltas(answer))
        self._topics[topic] = self._topics[answer.conversation.id] = answer, frames
        count = 0
        async for frame in frames.follow():
            yield frame
            count += 1
            if count == (2 if transport == "handoff" else FRAMES_BEFORE_RESUME):
                break
        if transport != "resume-continued":
            options = [{"type": kind, "topic_id": topic} for kind in ("resume_sse_endpoint", "subscribe_ws_topic")]
            yield control(answer, "stream_handoff", turn_exchange_id=answer.id, options=options) + DONE

    async def _resume(self, request):
        body = await request.json()
        answer, frames = self._topics[body["conversation_id"]]
        return self.stream(answer.conversation, frames.follow(body["offset"]))

    async def _socket(self, socket):
        await socket.accept()
        async for commands in socket.iter_json():
            self.spawn(self._publish(socket, commands[0]["command"]["topic_id"]))

    async def _publish(self, socket, topic):
        answer, frames = self._topics[topic]
        started = int(time.time() * 1000)

        def envelope(number, kind="stream-item", **fields):
            item = {"type": kind, "conversation_id": answer.conversation.id, "turn_id": answer.id, **fields}
            payload = {"type": "conversation-turn-stream", "payload": item}
            return {"type": "message", "topic_id": topic, "offset": f"{started}-{number}", "payload": payload}

        def item(number):
            parent = f"{answer.id}-{number - 1}" if number else None
            ids = {"stream_item_id": f"{answer.id}-{number}", "parent_stream_item_id": parent}
            return envelope(number, **ids, encoded_item=frames.items[number])

        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            missed = [item(number) for number in range(min(len(frames.items), FRAMES_BEFORE_RESUME))]
            reply = {"type": "subscribe", "topic_id": topic, "catchups": missed}
            await socket.send_json([{"type": "reply", "id": 1, "reply": reply}])
            await socket.send_json({"type": "message", "topic_id": "app_notifications", "payload": {"type": "badge"}})
            # The last item of the catch-up comes again, live.
            number = len(missed) - 1
            async for _ in frames.follow(number):
                answer.conversation.last_byte_at = time.monotonic()
                await socket.send_json([item(number)])
                number += 1
            await socket.send_json([envelope(number, "error" if answer.outcome == "cut" else "done")])

    async def _history(self, request):
        conversation = await self.loaded(request.path_params["id"])
        leaf = "client-created-root"
        mapping = {leaf: {"id": leaf, "message": None, "parent": None, "children": []}}
        for answer in conversation.exchanges:
            prompt = message(answer.prompt_id, "user", answer.prompt)
            for content in (prompt, answer_message(answer, answer.text, answer.outcome)):
                mapping[leaf]["children"].append(content["id"])
                mapping[content["id"]] = {"id": content["id"], "message": content, "parent": leaf, "children": []}
                leaf = content["id"]
        return JSONResponse({"conversation_id": conversation.id, "mapping": mapping, "current_node": leaf})
