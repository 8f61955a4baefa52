"""The stand-in for www.perplexity.ai. A stopped turn ends just as a finished one does, in the stream and in history."""

import uuid

from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.browser.standins.model import SECRET
from tests.browser.standins.optional import OptionalSite
from tests.browser.standins.site import new_id
from tests.browser.standins.wire import sse


def event(data, name="message"):
    return sse(data, name).replace("\n", "\r\n")


def context_of(conversation):
    """A chat's second id, which is not the one in its address."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, conversation.id))


def text_item(variant, text):
    return {"type": "WORKFLOW_ITEM_TEXT", "payload": {"text_payload": {"variant": variant, "text": text}}}


def entry(answer, status="PENDING", **fields):
    return {
        "backend_uuid": answer.id,
        "context_uuid": context_of(answer.conversation),
        "thread_url_slug": answer.conversation.id,
        "display_model": answer.model,
        "query_str": answer.prompt,
        "read_write_token": SECRET,
        "status": status,
        "blocks": [],
        **fields,
    }


def whole_blocks(answer, shape, thoughts=()):
    steps = [{"items": [text_item("thought", text)]} for text in thoughts]
    sources = {"intended_usage": "web_results", "web_result_block": {"web_results": [{"snippet": "A source."}]}}
    if shape == "workflow":
        steps.append({"items": [text_item("answer", answer.text)]})
    blocks = [{"intended_usage": "workflow_root", "workflow_block": {"steps": steps}}, sources]
    usages = ["ask_text_0_markdown", "ask_text"] if shape == "markdown" else []
    return blocks + [{"intended_usage": usage, "markdown_block": {"answer": answer.text}} for usage in usages]


async def messages(answer, shape):
    thoughts = []
    yield event(entry(answer, final_sse_message=False))
    async for kind, value in answer.events.follow():
        if kind == "text":
            patch = {"op": "add", "path": "/steps/1/items/0/payload/text_payload/chunks/-", "value": value}
            block = {"intended_usage": "workflow_root", "diff_block": {"field": "workflow_block", "patches": [patch]}}
            yield event(entry(answer, final_sse_message=False, blocks=[block]))
        elif kind != "end":
            thoughts.append(value)
    ending = {"final": True, "text_completed": True, "blocks": whole_blocks(answer, shape, thoughts)}
    yield event(entry(answer, final_sse_message=False, **ending))
    if answer.outcome in ("end", "stopped"):
        yield event(entry(answer, "COMPLETED", final_sse_message=True, **ending)) + event({}, "end_of_stream")


class Perplexity(OptionalSite):
    """The transports are the two shapes of an answer. The fields for files and for a regenerate are our own."""

    platform = "perplexity"
    hosts = ("www.perplexity.ai",)
    transports = ("workflow", "markdown")
    models = ("turbo", "pplx_pro")

    def routes(self):
        return [
            Route("/rest/sse/perplexity_ask", self._ask, methods=["POST"]),
            Route("/rest/sse/perplexity_terminate", self._terminate, methods=["POST"]),
            Route("/rest/thread/list_recent", JSONResponse([])),
            Route("/rest/thread/{id}", self._history),
            Route("/rest/uploads", self.receive_upload, methods=["POST"]),
            Route("/api/auth/session", self._session),
        ]

    def path(self, conversation_id):
        return f"/search/{conversation_id}"

    def refusal(self, status):
        if status != 429:
            return super().refusal(status)
        failure = {"status": "failed", "error_code": "FREE_TIER_RATE_LIMITED", "final_sse_message": True}
        return Response(event(failure) + event({}, "end_of_stream"), media_type="text/event-stream")

    def _answer(self, answer_id):
        answers = (answer for chat in self.conversations.values() for answer in chat.exchanges)
        return next(answer for answer in answers if answer.id == answer_id)

    async def _session(self, request):
        return JSONResponse({"user": {"id": self.account_id, "token": SECRET}} if self.account_id else {})

    async def _ask(self, request):
        body = await request.json()
        params, answer_id = body["params"], new_id()
        # The request names no chat, and a new chat takes the id of its first answer.
        known = params.get("replaces_uuid") or params.get("last_backend_uuid")
        answer = await self.take(
            self._answer(known).conversation.id if known else answer_id,
            body["query_str"],
            parent=params.get("last_backend_uuid"),
            regenerate=params["query_source"] == "retry",
            files=params["attachments"],
            model=params["model_preference"],
            answer_id=answer_id,
        )
        return self.stream(answer.conversation, messages(answer, self.settings.transport))

    async def _terminate(self, request):
        self._answer((await request.json())["entry_uuid"]).stop_asked = True
        return JSONResponse({})

    async def _history(self, request):
        conversation = await self.loaded(request.path_params["id"])
        entries = [
            entry(answer, "COMPLETED" if answer.outcome else "PENDING", blocks=whole_blocks(answer, "markdown"))
            for answer in conversation.exchanges
        ]
        about = {"has_next_page": False, "status": "success", "thread_metadata": {"author_id": self.account_id}}
        return JSONResponse({"entries": entries, **about})
