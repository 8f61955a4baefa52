"""The controls of a chat page, and the CSS selectors that find them."""

from typing import Literal, get_args

Control = Literal[
    "composer",
    "composer_area",
    "send",
    "stop",
    "file_input",
    "upload_menu",
    "drop_zone",
    "attachment",
    "remove_attachment",
    "uploading",
    "upload_error",
    "user_message",
    "assistant_message",
    "message_body",
    "thinking",
    "code_block",
    "answer_error",
    "login",
    "challenge",
]
CONTROLS: tuple[Control, ...] = get_args(Control)
MEANINGS: dict[Control, str] = {
    "composer": "The editable element, or a `textarea`.",
    "composer_area": "Its ancestor that also holds the attachments. Without one, the nearest that holds Send.",
    "send": "The Send button. Without one, Enter is pressed.",
    "stop": "Anything that is visible only while an answer is being written.",
    "file_input": "The file input.",
    "upload_menu": "A button that makes the file input appear.",
    "drop_zone": "Where to drop a file, failing both of those.",
    "attachment": "A file's card in the composer's area.",
    "remove_attachment": "The button inside that card that removes it.",
    "uploading": "A sign in the area that an upload is under way.",
    "upload_error": "A message that an upload failed.",
    "user_message": "One of the person's turns in the transcript.",
    "assistant_message": "One answer in the transcript.",
    "message_body": "The rendered Markdown inside an answer.",
    "thinking": "A part of that which is the model's thinking, and is left out.",
    "code_block": "A code block that is no `pre`, with the title bar that names its language.",
    "answer_error": "A message that an answer broke off.",
    "login": "A sign of a login wall, on a page with no composer.",
    "challenge": "A sign of a security check, on a page with no composer.",
}


def is_selector(text: str) -> bool:
    """Only the grammar is checked. Which pseudo-classes exist is for each browser to say."""
    from cssselect2.parser import SelectorError, parse

    try:
        return all(selector.pseudo_element is None for selector in parse(text))
    except (SelectorError, AttributeError, RecursionError):  # The parser raises AttributeError on a final `|`.
        return False


def not_a_selector(text: str) -> str:
    hint = " XPath is not supported." if text.lstrip("( .").startswith("/") else ""
    return f"{text[:200]!r} is not a CSS selector.{hint}"


def not_a_control(name: str) -> str:
    return f"There is no control {name[:80]!r}. The controls are: {', '.join(CONTROLS)}."
