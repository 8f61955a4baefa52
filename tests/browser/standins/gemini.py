"""The stand-in for gemini.google.com. Of a request, only the place of the prompt is known; the rest is our own."""

import base64
import json
import re
import secrets

from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.routing import Route

from tests.browser.standins.model import SECRET
from tests.browser.standins.site import WALLS, Site
from tests.browser.standins.wire import Feed, changed_format, compact, protobuf, read_text, sse, utf16_length

PREFIX = ")]}'\n\n"
WALL_URLS = {"login": "https://accounts.google.com/signin", "challenge": "https://www.google.com/sorry/index"}


def candidate(answer, text, final, thoughts=""):
    fields = {1: "rc_" + answer.id[2:], 2: {1: text}, 9: {1: 2 if final else 1}}
    return fields | ({38: {1: {1: thoughts}}} if thoughts else {})


def as_array(value):
    """The JSON form of a protobuf message: field N at index N-1."""
    if isinstance(value, dict):
        return [as_array(value.get(number)) for number in range(1, max(value) + 1)]
    return [as_array(item) for item in value] if isinstance(value, list) else value


def as_sparse_array(response):
    if 5 in response:
        return as_array(response)
    return [None, as_array(response[2]), {str(key): as_array(value) for key, value in response.items() if key > 2}]


async def responses(answer):
    ids = {1: answer.conversation.id, 2: answer.id}
    text = thoughts = ""

    def snapshot(shown, final=False):
        # An unfinished snapshot gets a closing fence, so that a half-written block looks whole.
        if not final and len(re.findall("^```", shown, re.MULTILINE)) % 2:
            shown += "\n```"
        candidates = [candidate(answer, shown, final, thoughts)]
        return {2: ids, 5: candidates, 6: {1: f"Near {SECRET}"}, 15: final, 43: answer.model}

    yield {2: {2: answer.id}, 21: {1: SECRET}}
    yield snapshot("")
    async for kind, value in answer.events.follow():
        if kind == "thinking":
            thoughts = value
            yield snapshot("")
        elif kind == "preamble":
            yield snapshot(value)
        elif kind == "text":
            text += value
            yield snapshot(text)
        elif value == "end":
            yield snapshot(text, final=True)
    if answer.outcome != "cut":
        yield {2: ids, 11: {1: "A title"}}


def envelope(*items):
    line = compact(list(items))
    return f"{utf16_length(line) + 2}\n{line}\n"


def batch(number, payload):
    line = compact([[number, payload]])
    return f"{utf16_length(line)}\n{line}"


async def stream_generate(answer):
    yield PREFIX
    async for response in responses(answer):
        yield envelope(["wrb.fr", None, compact(as_sparse_array(response))])
    if answer.outcome != "cut":
        yield envelope(["di", 412], ["af.httprm", 411, "-1", 7]) + envelope(["e", 9, None, None, 2048])


async def channel_payloads(answer):
    yield "noop"
    yield "CgA="
    async for response in responses(answer):
        event = {1: response.get(15, False), 4: {4: response}}
        yield base64.b64encode(protobuf({2: {1: 2, 7: {1: event}}})).decode()


class Gemini(Site):
    """Gemini has no stop reasons: an answer that does not end normally just lacks its final snapshot."""

    platform = "gemini"
    hosts = (
        "gemini.google.com",
        "geminiweb-pa.clients6.google.com",
        "push.clients6.google.com",
        "accounts.google.com",
        "www.google.com",
    )
    transports = ("webchannel", "streamgenerate", "sse", "changed")
    models = ("3.5 Flash", "3.5 Pro")
    new_chat_path = "/app"
    defaults = {"cuts_sent_text_at": 32_000}

    def __init__(self, *args):
        super().__init__(*args)
        self._sessions = {}

    def routes(self):
        data = "/_/BardChatUi/data"
        return [
            Route("/v1/processSession", self._channel, methods=["GET", "POST"]),
            Route("/v1/conversations:streamGenerate", self._sse, methods=["POST"]),
            Route(f"{data}/assistant.lamda.BardFrontendService/StreamGenerate", self._generate, methods=["POST"]),
            Route(f"{data}/batchexecute", self._history, methods=["POST"]),
            Route("/upload/", self.receive_upload, methods=["POST"]),
            Route("/signin", HTMLResponse(WALLS["login"])),
            Route("/sorry/index", HTMLResponse(WALLS["challenge"])),
        ]

    def new_conversation_id(self):
        return "c_" + secrets.token_hex(8)

    def new_answer_id(self):
        return "r_" + secrets.token_hex(8)

    def path(self, conversation_id):
        return f"/app/{conversation_id[2:]}"

    def spell_account(self, number):
        return str(number.int)[:21]

    def refusal(self, status):
        if status == 429 and self.settings.transport == "streamgenerate":
            detail = ["type.googleapis.com/assistant.boq.bard.application.BardErrorInfo", [1037]]
            return PlainTextResponse(PREFIX + envelope(["wrb.fr", None, None, None, None, [8, None, [detail]]]))
        return PlainTextResponse("Refused", status)

    def wall(self, request):
        return RedirectResponse(WALL_URLS[self.settings.wall], 302)

    def page_globals(self):
        account = {"S06Grb": self.account_id, "oPEP7c": f"{self.settings.account}@example.com", "QrtxK": "0"}
        return {"WIZ_global_data": {"SNlM0e": SECRET, **(account if self.account_id else {})}}

    async def _take(self, prompt):
        (text, _, _, files), _, (conversation_id, parent), model, regenerate = prompt
        return await self.take(conversation_id, text, parent=parent, regenerate=regenerate, files=files, model=model)

    async def _generate(self, request):
        answer = await self._take(json.loads(json.loads((await request.form(max_part_size=2**24))["f.req"])[1]))
        encode = changed_format if self.settings.transport == "changed" else stream_generate
        return self.stream(answer.conversation, encode(answer), "application/json; charset=utf-8")

    async def _sse(self, request):
        answer = await self._take(await request.json())
        return self.stream(answer.conversation, (sse(as_array(item)) async for item in responses(answer)))

    async def _channel(self, request):
        query = request.query_params
        if "SID" not in query:
            return PlainTextResponse(batch(0, ["c", secrets.token_hex(11), "", 8, 14, 30000]))
        if request.method == "POST":
            data = base64.b64decode((await request.form(max_part_size=2**24))["req0___data__"])
            conversation_id, parent, extras = (read_text(data, 2, 20, number) for number in (1, 2, 3))
            files, *options = json.loads(extras)
            prompt = [[read_text(data, 2, 9, 1), 0, None, files], None, [conversation_id, parent], *options]
            answer, batches = self._sessions[query["SID"]] = await self._take(prompt), Feed()
            self.spawn(self._fill(answer, batches))
            return PlainTextResponse("7\n[1,0,7]")
        answer, batches = self._sessions[query["SID"]]
        if query["TYPE"] == "terminate":
            batches.close()
            return PlainTextResponse("ok")
        return self.stream(answer.conversation, batches.follow(), "text/plain; charset=utf-8")

    async def _fill(self, answer, batches):
        async for payload in channel_payloads(answer):
            batches.add(batch(len(batches.items) + 1, [payload]))
        # After a final update the request stays open until the page ends the session.
        if answer.outcome != "end":
            batches.close()

    async def _history(self, request):
        conversation = await self.loaded(json.loads(json.loads((await request.form())["f.req"])[0][0][1])[0])
        turns = []
        for answer in reversed(conversation.exchanges):
            final = answer.outcome == "end"
            chosen = candidate(answer, answer.text, final)
            reply = {1: [chosen], 4: chosen[1], 10: final}
            turns.append(as_array({1: [conversation.id, answer.id], 3: [[answer.prompt]], 4: reply}))
        return PlainTextResponse(PREFIX + envelope(["wrb.fr", "hNvQHb", compact([turns]), None, None, None, "generic"]))
