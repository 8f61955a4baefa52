"""The stand-in for claude.ai. Request fields beyond the conversation, the ids and the text are our own."""

import collections
import gzip
import json

from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from tests.browser.standins.model import Attachment
from tests.browser.standins.site import WALLS, RefusedError, Site, new_id
from tests.browser.standins.wire import Feed, changed_format, compact, protobuf, read_protobuf, read_text

RPC = "/claudeai-rpc/anthropic.bard.api.v1alpha.ConversationService"
STOP_CODES = {"end": 1, "max_tokens": 2, "stopped": 10, "cut": 11}
STOP_NAMES = {"end": "end_turn", "max_tokens": "max_tokens"}
INLINE, TIMELINE, USER, ASSISTANT, IDLE, RUNNING, FOLDED, SHOWN = 1, 2, 1, 2, 1, 2, 2, 3
# The site closes the timeline now and then. So few events make that happen in the middle of every turn.
EVENTS_PER_REQUEST = 5


def frame(event):
    payload = protobuf({1: event})
    compressed = 1 in event
    payload = gzip.compress(payload) if compressed else payload
    return bytes([compressed]) + len(payload).to_bytes(4, "big") + payload


def group(message_id, name, index, style):
    return {1: f"dgrp_{name}_{message_id}", 2: message_id, 3: index, 4: style}


def block(parent, text, complete=True):
    return {1: "cblk" + parent[1][4:], 2: parent[1], 4: complete, 9: text, 10: {1: 2}}


def messages(answer, outcome):
    conversation = answer.conversation
    index = 2 * next(n for n, exchange in enumerate(conversation.exchanges) if exchange is answer)
    prompt = {1: answer.prompt_id, 2: conversation.id, 3: USER, 4: index, 6: True}
    reply = {1: answer.id, 2: conversation.id, 3: ASSISTANT, 4: index + 1, 11: answer.prompt_id}
    return prompt, reply | ({6: True, 7: STOP_CODES[outcome]} if outcome else {})


def snapshot(conversation, exchanges):
    update = {1: True, 2: {1: conversation.id, 3: IDLE}, 3: [], 4: [], 5: []}
    for answer in exchanges:
        update[3] += messages(answer, answer.outcome)
        for message_id, text in [(answer.prompt_id, answer.prompt), (answer.id, answer.text)]:
            update[4].append(group(message_id, "text", 2, INLINE))
            update[5].append(block(update[4][-1], text))
    return {1: update}


async def timeline_events(answer):
    def state(status):
        return {1: answer.conversation.id, 3: status, 6: {2: answer.model}, 7: answer.id}

    prompt, reply = messages(answer, None)
    asked, said = group(answer.prompt_id, "text", 0, INLINE), group(answer.id, "text", 2, INLINE)
    yield {1: {2: state(RUNNING), 3: [prompt], 4: [asked], 5: [block(asked, answer.prompt)]}}
    yield {1: {3: [reply]}}
    text = ""
    async for kind, value in answer.events.follow():
        if kind == "thinking":
            thought = group(answer.id, kind, 0, TIMELINE)
            yield {1: {4: [thought], 5: [block(thought, value)]}}
        elif kind == "preamble":
            narration = group(answer.id, kind, 1, INLINE)
            yield {1: {4: [narration], 5: [block(narration, value) | {24: FOLDED}]}}
        elif kind == "text":
            yield {2: {1: block(said, "")[1], 2: value}} if text else {1: {4: [said], 5: [block(said, value, False)]}}
            text += value
        else:
            yield {1: {4: [said], 5: [block(said, text) | {24: SHOWN}]}}
            yield {4: {}}
            yield {1: {2: state(IDLE), 3: [reply | {6: True, 7: STOP_CODES[value]}]}}


async def completion(answer):
    index, writing = 0, False

    def event(kind, **fields):
        return f"event: {kind}\r\ndata: {compact({'type': kind, **fields})[:-1]}   }}\r\n\r\n"

    def whole_block(content, delta=None):
        nonlocal index
        middle = event("content_block_delta", index=index, delta=delta) if delta else ""
        events = event("content_block_start", index=index, content_block=content) + middle
        index += 1
        return events + event("content_block_stop", index=index - 1)

    yield event("ping") + event("conversation_ready")
    ids = {"id": "chatcompl_" + new_id(), "uuid": answer.id, "parent_uuid": answer.prompt_id}
    yield event("message_start", message={**ids, "role": "assistant", "model": answer.model, "content": []})
    async for kind, value in answer.events.follow():
        if kind == "thinking":
            yield whole_block({"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": value})
        elif kind == "preamble":
            # Any text block here is part of the answer, so what comes before it is a tool's call and result.
            yield whole_block({"type": "tool_use", "name": "web"}, {"type": "input_json_delta", "partial_json": "{}"})
            yield whole_block({"type": "tool_result", "content": [{"type": "text", "text": value}]})
        elif kind == "text":
            if not writing:
                writing = True
                yield event("content_block_start", index=index, content_block={"type": "text", "text": ""})
            yield event("content_block_delta", index=index, delta={"type": "text_delta", "text": value})
        elif value in STOP_NAMES:
            yield event("content_block_stop", index=index)
            yield event("message_delta", delta={"stop_reason": STOP_NAMES[value]})
            yield event("message_limit", message_limit={"type": "within_limit"}) + event("message_stop")


class Claude(Site):
    """On the timeline a text file travels inside the turn, so `holds_uploads` holds other files only."""

    platform = "claude"
    hosts = ("claude.ai",)
    transports = ("timeline", "completion", "changed")
    models = ("claude-sonnet-5-5", "claude-opus-5-5")
    new_chat_path = "/new"
    defaults = {"attaches_pastes_over": 10_000}

    def __init__(self, *args):
        super().__init__(*args)
        self._timelines = collections.defaultdict(Feed)
        self._running_since = {}

    def routes(self):
        chats = "/api/organizations/{org}/chat_conversations"
        return [
            Route(f"{RPC}/PerformAction", self._action, methods=["POST"]),
            Route(f"{RPC}/StreamTimeline", self._timeline, methods=["POST"]),
            Route(chats, JSONResponse([])),
            Route(chats + "/{id}", self._history),
            Route(chats + "/{id}/completion", self._completion, methods=["POST"]),
            Route(chats + "/{id}/retry_completion", self._completion, methods=["POST"]),
            Route("/api/{org}/upload", self.receive_upload, methods=["POST"]),
            Route("/login", HTMLResponse(WALLS["login"])),
        ]

    def path(self, conversation_id):
        return f"/chat/{conversation_id}"

    def spell_account(self, number):
        return str(number)

    def error_body(self, status):
        limit = {"type": "rate_limit_error", "message": compact({"type": "exceeded_limit", "resetsAt": 1900000000})}
        return {"type": "error", "error": limit if status == 429 else {"type": "authentication_error", "message": ""}}

    def wall(self, request):
        return RedirectResponse("/login", 302) if self.settings.wall == "login" else super().wall(request)

    def page_cookies(self):
        return {"lastActiveOrg": self.account_id}

    async def _completion(self, request):
        body = await request.json()
        answer = await self.take(
            request.path_params["id"],
            body["prompt"],
            parent=body["parent_message_uuid"],
            regenerate=request.url.path.endswith("retry_completion"),
            files=body["files"],
            model=body["model"],
        )
        encode = changed_format if self.settings.transport == "changed" else completion
        return self.stream(answer.conversation, encode(answer))

    async def _action(self, request):
        body = await request.body()
        conversation = self.conversation(read_text(body, 1, 2))
        if read_protobuf(body, 3):
            conversation.exchanges[-1].stop_asked = True
        for send in read_protobuf(body, 2):
            extras = json.loads(read_text(send, 40))
            inline = [Attachment(read_text(file, 1), read_protobuf(file, 2)[0]) for file in read_protobuf(send, 41)]
            self._running_since[conversation.id] = len(self._timelines[conversation.id].items)
            try:
                answer = await self.take(
                    conversation.id,
                    read_text(send, 3),
                    parent=extras["parent"],
                    regenerate=extras["regenerate"],
                    files=extras["files"] + inline,
                    model=extras["model"],
                    prompt_id=read_text(send, 1),
                    answer_id=read_text(send, 2),
                )
            except RefusedError:
                del self._running_since[conversation.id]
                raise
            self.spawn(self._publish(answer))
        return Response(media_type="application/proto")

    async def _publish(self, answer):
        async for event in timeline_events(answer):
            self._timelines[answer.conversation.id].add(event)
        del self._running_since[answer.conversation.id]

    async def _timeline(self, request):
        body = (await request.body())[5:]
        conversation = await self.loaded(read_text(body, 1))
        frames = self._frames(conversation, read_text(body, 2))
        return self.stream(conversation, frames, "application/connect+proto")

    async def _frames(self, conversation, version):
        timeline = self._timelines[conversation.id]
        yield frame({6: {}})
        if version:
            start = int(version)
        else:
            running = conversation.id in self._running_since
            start = self._running_since.get(conversation.id, len(timeline.items))
            yield frame(snapshot(conversation, conversation.exchanges[: -1 if running else None]))
        position = start
        async for event in timeline.follow(start):
            yield frame(event)
            position += 1
            if position == start + EVENTS_PER_REQUEST:
                break
        yield frame({10: {1: str(position)}}) + b"\x02\x00\x00\x00\x02{}"

    async def _history(self, request):
        conversation = await self.loaded(request.path_params["id"])
        listed, parent = [], "00000000-0000-4000-8000-000000000000"
        for answer in conversation.exchanges:
            ending = {"stop_reason": STOP_NAMES.get(answer.outcome, "user_canceled")} if answer.outcome else {}
            for uuid, sender, text in [
                (answer.prompt_id, "human", answer.prompt),
                (answer.id, "assistant", answer.text),
            ]:
                entry = {"uuid": uuid, "sender": sender, "parent_message_uuid": parent, "index": len(listed)}
                listed.append({**entry, "content": [{"type": "text", "text": text}]})
                parent = uuid
            listed[-1] |= ending
        return JSONResponse({"uuid": conversation.id, "chat_messages": listed, "current_leaf_message_uuid": parent})
