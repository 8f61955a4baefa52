"""Reading a conversation's id from the address that a person copies from its tab."""

import re
from urllib.parse import urlsplit

from bridge.browsers.sites import site_of
from conductor.errors import Invalid


def conversation_id_in(text: str, platform: str) -> str:
    """The text is an id, which is returned as it is, or an address with or without its scheme."""
    site = site_of(platform)
    origins = site.defined.origins if site.defined else ()
    text = next((f"{one}/{text.partition('/')[2]}" for one in origins if text.startswith(f"{urlsplit(one).netloc}/")), text)
    if "://" not in text:
        return text
    if site.defined and (pattern := site.defined.addresses.chat_pattern):
        for path in (text.removeprefix(one) for one in origins if text.startswith(f"{one}/")):
            if found := re.search(pattern, re.split("[?#]", path)[0]):
                return f"{site.defined.addresses.id_prefix or ''}{found[1]}"
    raise Invalid("not_a_chat", f"That is not the address of a chat on {site.label}. Open the chat, and copy its address.")
