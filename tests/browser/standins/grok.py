"""The stand-in for grok.com. No source shows a stopped turn, so here it ends as the hardest case would: completed."""

import contextlib

from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocketDisconnect

from tests.browser.standins.model import SECRET
from tests.browser.standins.optional import OptionalSite
from tests.browser.standins.site import RefusedError, new_id
from tests.browser.standins.wire import compact

ANSWER, NOTES = "CHANNEL_ASSISTANT_RESPONSE", "CHANNEL_ASSISTANT_NOTETAKER_HEADER"


def said(text, channel=ANSWER):
    return {"text": {"text": text, "channel": channel}}


def chunk(response_id, content):
    return {"type": "response.chunk", "response_id": response_id, "item_id": response_id, "chunk": content}


def created(response_id, request, model):
    response = {"id": response_id, "status": "in_progress", "x_grok": {"model": model}}
    return {"type": "response.created", "client_event_id": request["event_id"], "response": response}


def done(response_id, status="completed", **details):
    return {"type": "response.done", "response": {"id": response_id, "status": status, **details}}


def stream_error(response_id, kind):
    output = {"stream_error": {"kind": kind, "message": "Try again later."}}
    return {"type": "response.grok.output", "response_id": response_id, "output": output}


async def response_events(answer, request):
    """Yields lists of events: those of one list may share a socket message."""
    layout = chunk(answer.id, {"ui_layout": {"reasoning_ui_layout": "UNIFIED"}})
    yield [created(answer.id, request, answer.model), layout]
    async for kind, value in answer.events.follow():
        if kind == "thinking":
            yield [chunk(answer.id, said(value, NOTES))]
        elif kind == "preamble":
            yield [chunk(answer.id, {"tool_usage_card": {}}), chunk(answer.id, {"tool_result": {"text": value}})]
        elif kind == "text":
            yield [chunk(answer.id, said(value))]
        elif value == "cut":
            yield [stream_error(answer.id, "internal"), done(answer.id)]
        elif value == "max_tokens":
            yield [done(answer.id, "failed", status_details={"reason": "max_output_tokens"})]
        else:
            suggestions = chunk(answer.id, {"follow_up_suggestions": {"suggestions": [{"label": "Go on"}]}})
            yield [done(answer.id), chunk("", said("A late note", NOTES)), suggestions, {"type": "response.persisted"}]


def history_events(conversation):
    for answer in conversation.exchanges:
        prompt = {
            "id": answer.prompt_id,
            "role": "user",
            "x_grok": {"input_chunks": [{"text": {"text": answer.prompt}}]},
        }
        reply = {"id": answer.id, "role": "assistant", "x_grok": {"output_chunks": [said(answer.text)]}}
        yield from ({"type": "conversation.history.item", "item": item} for item in (prompt, reply))
    yield {"type": "conversation.history.done"}


class Grok(OptionalSite):
    """On "items" the page sends a prompt ahead of its request and stops with a frame, and messages hold many events."""

    platform = "grok"
    hosts = ("grok.com",)
    transports = ("socket", "items")
    models = ("fast", "expert")

    def routes(self):
        return [
            WebSocketRoute("/ws/mgw/", self._socket),
            Route("/rest/app-chat/conversations/{id}/stop-inflight-responses", self._stop, methods=["POST"]),
            Route("/rest/app-chat/upload-file", self.receive_upload, methods=["POST"]),
        ]

    def path(self, conversation_id):
        return f"/c/{conversation_id}"

    async def _socket(self, socket):
        await socket.accept()
        models, items = {}, {}
        async for frame in socket.iter_json():
            session, event = frame.get("session_id"), frame["event"]
            match event["type"]:
                case "session.create":
                    known = event["session"]["x_grok"].get("conversation_id")
                    session = known or self.new_conversation_id()
                    models[session] = event["session"]["model"]
                    self.spawn(self._attach(socket, session, is_new=not known))
                case "conversation.item.create":
                    items[session] = event["item"]
                case "response.create":
                    item = event.get("item") or items.pop(session, None)
                    self.spawn(self._respond(socket, session, event, item, models[session]))
                case "response.cancel":
                    self.stop(session)

    async def _attach(self, socket, session, *, is_new):
        conversation = {"id": session, "object": "realtime.conversation"}
        attached = {
            "type": "conversation.attached",
            "conversation": conversation,
            "mode": "new" if is_new else "resume",
        }
        await self._send(socket, session, [{"type": "session.created", "session": {"token": SECRET}}, attached])
        if not is_new:
            await self._send(socket, session, list(history_events(await self.loaded(session))))

    async def _respond(self, socket, session, request, item, model):
        try:
            answer = await self.take(
                session,
                "".join(part["text"]["text"] for part in item["x_grok"]["input_chunks"]) if item else "",
                parent=request.get("parent_response_id"),
                regenerate=not item,
                files=request.get("file_attachment_ids", []),
                model=model,
            )
        except RefusedError as refused:
            response_id = new_id()
            limit = [created(response_id, request, model), stream_error(response_id, "usage_limit_reached")]
            error = {"type": "error", "error": {"message": "The request was refused."}}
            await self._send(socket, session, [*limit, done(response_id)] if refused.status == 429 else [error])
            return
        async for events in response_events(answer, request):
            await self._send(socket, session, events)

    async def _send(self, socket, session, events):
        frames = [compact({"session_id": session, "event": {"event_id": f"evt_{new_id()}", **e}}) for e in events]
        with contextlib.suppress(WebSocketDisconnect, RuntimeError):
            for message in ["".join(frames)] if self.settings.transport == "items" else frames:
                await socket.send_text(message)
