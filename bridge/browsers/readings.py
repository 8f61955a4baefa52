"""The part of a site's definition that says how to read its traffic. The extension's observe/defined/ runs it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bridge.browsers.definition_parts import DefinitionPart, Match, Path, Pattern, Pick, Word, holds_of_nothing

Reason = Literal[
    "stopped",
    "cut",
    "max_tokens",
    "refused",
    "ambiguous",
    "error",
    "login",
    "challenge",
    "usage_limit",
    "too_long",
    "unreadable",
]


class PageRequest(DefinitionPart):
    """With no `path`, it is a message that the page sends on the stream's socket."""

    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "POST"
    path: Pattern | None = None
    where: Match = None
    conversation_id: Pick = None


class TurnRequest(PageRequest):
    kind: Literal["send", "regenerate", "edit", "resume", "reconnect", "prompt"] = "send"
    after_press: bool = False
    prompt: Pick = None
    parent_id: Pick = None
    message_id: Pick = None
    model: Pick = None
    account_id: Pick = None


class FrameRule(DefinitionPart):
    when: Match = None
    append: Pick = None
    replace: Pick = None
    conversation_id: Pick = None
    message_id: Pick = None
    model: Pick = None
    account_id: Pick = None
    end: Literal["final", "final_at_close", "not_yet", "close"] | Reason | None = None
    rejected: bool = False

    @model_validator(mode="after")
    def _ends_on_a_signal(self) -> Self:
        if self.end and not self.when:
            raise ValueError("a rule with `end` needs `when`: only a positive signal ends a turn")
        if self.end in ("final", "final_at_close") and holds_of_nothing(self.when):
            raise ValueError("`when` would match an empty frame: only a positive signal ends an answer")
        return self


class Patches(DefinitionPart):
    when: Match = None
    each: str | None = Field(None, min_length=1, max_length=200)
    path: str = "path"
    op: str = "op"
    value: str = "value"
    repeats: bool = False
    document: Pick = None


class Socket(DefinitionPart):
    path: Pattern
    channel: Pick = None
    account_id: Pick = None


class Stream(DefinitionPart):
    transport: Word
    framing: Literal["sse", "lines", "prefixed_lines", "connect", "json", "websocket"]
    socket: Socket | None = None
    requests: list[TurnRequest] = Field(min_length=1, max_length=20)
    patches: Patches | None = None
    thinking_tag: Word | None = None
    rules: list[FrameRule] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if (self.framing == "websocket") != bool(self.socket):
            raise ValueError("the framing `websocket` and the field `socket` go together")
        if any(bool(request.path) == bool(self.socket) for request in self.requests):
            raise ValueError("each request needs a `path`, except on a socket, where it has none")
        if not any(rule.end in ("final", "final_at_close") for rule in self.rules):
            raise ValueError("no rule has the `end` final or final_at_close, so no answer could be read")
        if all(rule.append is None and rule.replace is None for rule in self.rules):
            raise ValueError("no rule has `append` or `replace`, so every answer would be empty")
        return self


class Stop(DefinitionPart):
    requests: list[PageRequest] = Field([], max_length=20)
    click: bool = False

    @model_validator(mode="after")
    def _names_its_requests(self) -> Self:
        if not all(request.path or request.where for request in self.requests):
            raise ValueError("each request needs `path` or `where`")
        return self


class AccountRequest(DefinitionPart):
    method: Literal["GET", "POST"] = "GET"
    path: Pattern
    account_id: Pick


class PastText(DefinitionPart):
    when: Match = None
    text: Pick


class HistoryRequest(DefinitionPart):
    method: Literal["GET", "POST"] = "GET"
    path: Pattern
    conversation_id: Pick
    messages: Path | None = None
    leaf: Pick = None
    newest_first: bool = False
    message_id: Pick = "id"
    parent_id: Pick = None
    prompt: PastText | None = None
    answer: PastText | None = None
    complete: Match = None

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if (self.messages is None) != (self.prompt is None):
            raise ValueError("`messages` and `prompt` go together")
        if self.leaf and not self.parent_id:
            raise ValueError("`leaf` needs `parent_id`, by which its branch is found")
        return self


class Reading(DefinitionPart):
    from_page: bool = False
    streams: list[Stream] = Field([], max_length=10)
    stop: Stop = Stop()
    accounts: list[AccountRequest] = Field([], max_length=10)
    histories: list[HistoryRequest] = Field([], max_length=10)
