"""What the sites have in common: conversations, the scripted model, faults and the page."""

import asyncio
import base64
import contextlib
import dataclasses
import threading
import time
import uuid

from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocketDisconnect

from tests.browser.standins.model import SECRET, Attachment, Reply, Settings, Turn
from tests.browser.standins.wire import Feed, compact

PIECES = 4
WALL_STATUS = {"login": 401, "challenge": 403}
WALLS = {
    "login": '<title>Log in</title><h1>Welcome back</h1><button data-testid="login-button">Log in</button>',
    "challenge": '<title>Just a moment...</title><form id="challenge-form">Verify you are human</form>',
}


def new_id():
    return str(uuid.uuid4())


@dataclasses.dataclass
class Exchange:
    """A prompt and its answer. `events` holds ("thinking" | "preamble" | "text", text), then ("end", outcome)."""

    conversation: "Conversation"
    prompt_id: str
    prompt: str
    id: str
    model: str
    kind: str = "send"
    text: str = ""
    outcome: str | None = None  # "end", "max_tokens", "cut" or "stopped"
    stop_asked: bool = False
    events: Feed = dataclasses.field(default_factory=Feed)


@dataclasses.dataclass
class Conversation:
    id: str
    exchanges: list[Exchange] = dataclasses.field(default_factory=list)  # the branch on show
    last_byte_at: float | None = None


class RefusedError(Exception):
    def __init__(self, status):
        self.status = status


class Site:
    """Tests call the methods down to `url` from their own thread; the rest run on the server's loop."""

    platform: str
    hosts: tuple[str, ...]
    transports: tuple[str, ...]
    models: tuple[str, ...]
    new_chat_path: str
    defaults = {}
    requires_trusted_types = True
    new_conversation_id = new_answer_id = staticmethod(new_id)

    def __init__(self, loop, assets):
        self.settings = Settings(self.transports[0], **self.defaults)
        self.turns, self.refused, self.uploads, self.conversations = [], [], {}, {}
        self._loop, self._assets = loop, assets
        self._recorded = threading.Condition()
        self._tasks, self._pages = set(), {}
        self.script()
        self.app = Starlette(
            routes=[
                *self.routes(),
                WebSocketRoute("/standin/settings", self._follow_settings),
                Route("/standin/assets/{name}", self._asset),
                Route("/standin/stop/{id}", self._stop, methods=["POST"]),
                Route("/standin/settled/{id}", self._settled),
                Route("/favicon.ico", Response(status_code=204)),
                Route("/{path:path}", self._page),
            ],
            middleware=[
                Middleware(
                    CORSMiddleware,
                    allow_origins=[f"https://{self.hosts[0]}"],
                    allow_methods=["*"],
                    allow_headers=["*"],
                ),
                Middleware(_with_moved_endpoint),
            ],
            exception_handlers={RefusedError: lambda request, error: self.refusal(error.status)},
        )

    def script(self, *replies):
        """Set the next answers: replies or strings in order, or one function of the turn."""
        queue = iter(replies)
        self._model = replies[0] if replies and callable(replies[0]) else lambda turn: next(queue, Reply())

    def set(self, **changes):
        """Change settings, and return once every open page has them."""
        self.settings = dataclasses.replace(self.settings, **changes)
        assert self.settings.transport in self.transports
        asyncio.run_coroutine_threadsafe(self._push_settings(), self._loop).result(20)

    def add_conversation(self, *exchanges):
        """Make a past conversation from (prompt, answer) pairs, and return its id."""
        conversation = self.conversation(self.new_conversation_id())
        for prompt, text in exchanges or [("Hello", "Hello to you.")]:
            conversation.exchanges.append(
                Exchange(conversation, new_id(), prompt, self.new_answer_id(), self.models[0], text=text, outcome="end")
            )
        return conversation.id

    def wait_for_turns(self, count, timeout=30):
        """Return every turn so far, once there are at least `count`."""
        with self._recorded:
            arrived = self._recorded.wait_for(lambda: len(self.turns) >= count, timeout)
        assert arrived, f"{self.platform} took {len(self.turns)} of {count} turns: {[t.text[:200] for t in self.turns]}"
        return list(self.turns)

    def url(self, conversation_id=None):
        return f"https://{self.hosts[0]}{self.path(conversation_id) if conversation_id else self.new_chat_path}"

    @property
    def account_id(self):
        """The signed-in account's id, in the site's own spelling."""
        return self.settings.account and self.spell_account(uuid.uuid5(uuid.NAMESPACE_DNS, self.settings.account))

    def conversation(self, conversation_id):
        return self.conversations.setdefault(conversation_id, Conversation(conversation_id))

    def spawn(self, coroutine):
        self._tasks.add(self._loop.create_task(coroutine))

    def close(self):
        self.settings = Settings(self.transports[0])
        for task in self._tasks:
            task.cancel()

    def record(self, frames):
        """Keep a stream's frames, for a page that comes for them later or twice."""
        feed = Feed()

        async def fill():
            async for frame in frames:
                feed.add(frame)
            feed.close()

        self.spawn(fill())
        return feed

    async def take(self, conversation_id, text, *, parent, regenerate, files, model, prompt_id=None, answer_id=None):
        """Take a turn and start its answer. A `parent` other than the last answer forks the chat, which is an edit."""
        conversation = self.conversation(conversation_id or self.new_conversation_id())
        exchanges = conversation.exchanges
        forks = bool(exchanges) and parent != exchanges[-1].id
        kind = "regenerate" if regenerate else "edit" if forks else "send"
        if regenerate:
            text, prompt_id = exchanges[-1].prompt, exchanges[-1].prompt_id
        model = model or self.models[0]
        attachments = [self.uploads[file] if isinstance(file, str) else file for file in files]
        turn = Turn(conversation.id, text, attachments, kind, model, time.monotonic(), conversation.last_byte_at)
        reply = self._reply_to(turn)
        if reply.status != 200:
            self.refused.append(turn)
            raise RefusedError(reply.status)
        answer = Exchange(
            conversation, prompt_id or new_id(), text, answer_id or self.new_answer_id(), reply.model or model, kind
        )
        if kind != "send":
            exchanges.pop()
        exchanges.append(answer)
        with self._recorded:
            self.turns.append(turn)
            self._recorded.notify_all()
        await _until(lambda: not self.settings.holds_turns)
        self.spawn(_generate(answer, reply))
        return answer

    def _reply_to(self, turn):
        if self.settings.wall:
            return Reply(status=WALL_STATUS[self.settings.wall])
        if self.settings.refuses_turns_after is not None and len(self.turns) >= self.settings.refuses_turns_after:
            return Reply(status=429)
        if self.settings.refuses_turns_over is not None and len(turn.text) > self.settings.refuses_turns_over:
            return Reply(status=413)
        reply = self._model(turn)
        return Reply(reply) if isinstance(reply, str) else reply

    async def loaded(self, conversation_id):
        """The conversation, once a page may have its history."""
        await _until(lambda: not self.settings.holds_history)
        return self.conversation(conversation_id)

    async def receive_upload(self, request):
        data = await request.body()
        await _until(lambda: not self.settings.holds_uploads)
        if self.settings.fails_uploads:
            return JSONResponse({"detail": "Upload failed"}, 500)
        file_id = request.path_params.get("id") or new_id()
        self.uploads[file_id] = Attachment(request.query_params["name"], data)
        return JSONResponse({"id": file_id})

    def stream(self, conversation, frames, media_type="text/event-stream; charset=utf-8"):
        async def timed():
            async for frame in frames:
                conversation.last_byte_at = time.monotonic()
                yield frame

        return StreamingResponse(timed(), media_type=media_type, headers={"X-Content-Type-Options": "nosniff"})

    def refusal(self, status):
        if status == 403:
            return HTMLResponse(WALLS["challenge"], 403, {"cf-mitigated": "challenge"})
        return JSONResponse(self.error_body(status), status)

    def wall(self, request):
        return self.refusal(403) if self.settings.wall == "challenge" else HTMLResponse(WALLS["login"])

    def page_globals(self):
        return {}

    def page_cookies(self):
        return {}

    async def _page(self, request):
        if self.settings.wall:
            return self.wall(request)
        nonce = uuid.uuid4().hex
        boot = {"settings": dataclasses.asdict(self.settings), "account": self.account_id, "models": self.models}
        variables = {"standinBoot": boot | {"secret": SECRET}, **self.page_globals()}
        script = "".join(f"window.{name}={compact(value)};" for name, value in variables.items())
        sources = " ".join(f"https://{host} wss://{host}" for host in self.hosts)
        policy = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'self' 'unsafe-inline'; img-src 'self'; "
            f"connect-src {sources}; base-uri 'none'"
        )
        if self.requires_trusted_types:
            policy += "; require-trusted-types-for 'script'"
        assets = f"/standin/assets/{self.platform}"
        response = HTMLResponse(
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{self.platform}</title>'
            f'<link rel="stylesheet" href="{assets}.css"><script nonce="{nonce}">{script}</script>'
            f'<body><script nonce="{nonce}" src="{assets}.js"></script>',
            headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"},
        )
        for name, value in self.page_cookies().items():
            response.set_cookie(name, value or "", max_age=None if value else 0, secure=True)
        return response

    async def _asset(self, request):
        return FileResponse(self._assets / request.path_params["name"], headers={"Cache-Control": "max-age=3600"})

    async def _stop(self, request):
        self.conversation(request.path_params["id"]).exchanges[-1].stop_asked = True
        return Response(status_code=204)

    async def _settled(self, request):
        exchanges = self.conversation(request.path_params["id"]).exchanges
        await _until(lambda: all(exchange.outcome for exchange in exchanges) or any(t.cancelled() for t in self._tasks))
        return Response(status_code=204)

    async def _follow_settings(self, socket):
        await socket.accept()
        self._pages[socket] = None
        try:
            with contextlib.suppress(WebSocketDisconnect):
                await socket.send_json(dataclasses.asdict(self.settings))
                async for applied in socket.iter_json():
                    self._pages[socket] = applied
        finally:
            del self._pages[socket]

    async def _push_settings(self):
        settings = dataclasses.asdict(self.settings)
        for socket in list(self._pages):
            with contextlib.suppress(WebSocketDisconnect):
                await socket.send_json(settings)
        await _until(lambda: all(applied == settings for applied in self._pages.values()))


def _with_moved_endpoint(app):
    """Serve a request to the moved endpoint as the one that its query names."""

    async def serve(scope, receive, send):
        if scope["path"] == "/api/v9/turns":
            scope = scope | {"path": base64.b64decode(QueryParams(scope["query_string"])["route"]).decode()}
        await app(scope, receive, send)

    return serve


async def _until(condition):
    while not condition():
        await asyncio.sleep(0.005)


async def _generate(answer, reply):
    async def write(text):
        size = len(text) // PIECES + 1
        for start in range(0, len(text), size):
            # A pause makes each piece a network chunk of its own.
            await asyncio.sleep(0.003)
            answer.text += text[start : start + size]
            answer.events.add(("text", text[start : start + size]))

    for kind, text in [("thinking", reply.thinking), ("preamble", reply.preamble)]:
        if text:
            answer.events.add((kind, text))
    text = reply.text[: reply.cut_at]
    await write(text[: reply.gate_at])
    await _until(lambda: reply.gate is None or reply.gate.is_set() or answer.stop_asked)
    if answer.stop_asked:
        answer.outcome = "stopped"
    else:
        await write(text[reply.gate_at :])
        answer.outcome = reply.stop if reply.cut_at is None else "cut"
    answer.events.add(("end", answer.outcome))
    answer.events.close()
