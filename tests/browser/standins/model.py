"""What a test tells a stand-in, and what the stand-in records."""

import threading
from dataclasses import dataclass, field

# Stands wherever the real sites carry a credential, so that a test can show that none reaches the server.
SECRET = "standin-secret-5f2c"


@dataclass
class Reply:
    """One answer, streamed in this order: thinking, preamble, `text[:gate_at]`, the wait on `gate`, the rest."""

    text: str = "OK."
    thinking: str = ""
    preamble: str = ""
    gate: threading.Event | None = None
    gate_at: int = 0
    cut_at: int | None = None  # the stream breaks off after this many characters
    stop: str = "end"  # or "max_tokens"
    status: int = 200  # 401, 403 or 429 refuses the turn
    model: str | None = None  # answers instead of the model that was asked for


@dataclass
class Attachment:
    name: str
    data: bytes = field(repr=False)


@dataclass
class Turn:
    """A turn as its request held it. Times are `time.monotonic()`."""

    conversation_id: str
    text: str
    attachments: list[Attachment]
    kind: str  # "send", "regenerate" or "edit"
    model: str
    requested_at: float
    previous_last_byte_at: float | None


@dataclass
class Settings:
    """A site's variant and its faults.

    `transport`, `layout`, `account`, `project` and `renamed_controls` need a page load. The look of code blocks changes
    for answers that are drawn from then on.
    """

    transport: str
    layout: str = "new"  # or "old", on ChatGPT and Gemini
    account: str | None = "ada"  # None: the page shows no sign of who is signed in
    wall: str | None = None  # "login" or "challenge": pages show it, and turns are refused
    renamed_controls: bool = False  # only #renamed-composer, #renamed-send and #renamed-stop find them
    translates_labels: bool = False  # on ChatGPT, Claude and Mistral, the voice, Send and Stop labels are French
    lacks_composer: bool = False
    codemirror_blocks: bool = False  # on ChatGPT's new layout, code is CodeMirror lines with no language class
    hides_code_language: bool = False  # nothing in a code block names its language, except on ChatGPT's old layout
    moved_endpoint: bool = False  # a turn's requests go to an address that no observer knows
    refuses_turns_after: int | None = None  # once the site has taken so many turns, it answers 429
    refuses_turns_over: int | None = None  # a turn of more characters gets a 413
    disables_send_over: int | None = None  # Send is disabled while the editor holds more characters
    ignores_dom_writes: bool = False  # the editor still takes typing, a paste and insertText
    ignores_all_input: bool = False
    swallowed_clicks: int = 0  # so many clicks on Send do nothing, in each page
    stuck_on_stop: bool = False  # once an answer has begun, the button stays Stop
    holds_turns: bool = False  # a turn is taken and recorded, but its request gets no response yet
    holds_history: bool = False  # a past chat shows its composer, but its messages do not come yet
    lacks_upload_menu: bool = False  # on Gemini, after a page load, files can only be dropped or pasted
    holds_uploads: bool = False
    fails_uploads: bool = False
    cuts_input_at: int | None = None  # the editor holds no more characters than this
    cuts_sent_text_at: int | None = None  # the editor shows all of the text, and the request holds this much
    mangles_input: bool = False  # the editor drops indentation and runs of spaces
    mangles_sent_text: bool = False  # the same in the request only
    attaches_pastes_over: int | None = None

    # ChatGPT's new editor sends text as escaped Markdown, unless it was pasted or is in the literal span.
    ignores_literal_span: bool = False  # the span counts for nothing when it is written into the editor
    escapes_everything: bool = False

    # ChatGPT's addresses. A temporary chat keeps its provisional one.
    provisional_address: str | None = "before"  # it shows "before" or "after" the first request, or None: not at all
    real_address: str = "answer_start"  # it comes at "answer_start" or "answer_end", or is "held" until this changes
    provisional_path: str = "/c/local-chatgpt%3A{id}"
    chat_path: str = "/c/{id}"
    project: str | None = None  # such as "g-p-68ab12-demo": `site.url()` then gives addresses in that project
