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
    """A turn as the site received it. Times are `time.monotonic()`."""

    conversation_id: str
    text: str
    attachments: list[Attachment]
    kind: str  # "send", "regenerate" or "edit"
    model: str
    requested_at: float
    previous_last_byte_at: float | None


@dataclass
class Settings:
    """A site's variant and its faults. `transport`, `layout`, `account` and `renamed_controls` need a page load."""

    transport: str
    layout: str = "new"  # or "old", on ChatGPT and Gemini
    account: str | None = "ada"  # None: the page shows no sign of who is signed in
    wall: str | None = None  # "login" or "challenge": pages show it, and turns are refused
    renamed_controls: bool = False  # only #renamed-composer, #renamed-send and #renamed-stop find them
    moved_endpoint: bool = False  # on ChatGPT, turns go to an address that no observer knows
    ignores_dom_writes: bool = False  # the editor still takes typing, a paste and insertText
    ignores_all_input: bool = False
    swallowed_clicks: int = 0  # so many clicks on Send do nothing, in each page
    stuck_on_stop: bool = False  # once an answer has begun, the button stays Stop
    holds_turns: bool = False  # a turn is taken and recorded, but its request gets no response yet
    holds_history: bool = False  # a past chat shows its composer, but its messages do not come yet
    lacks_upload_menu: bool = False  # on Gemini, after a page load, files can only be dropped or pasted
    holds_uploads: bool = False
    fails_uploads: bool = False
    cuts_input_at: int | None = None
    attaches_pastes_over: int | None = None
