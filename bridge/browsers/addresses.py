"""Reading a conversation's id from the address that a person copies from its tab."""

import re

from bridge.browsers.sites import site_of
from conductor.errors import Invalid


def conversation_id_in(text: str, platform: str) -> str:
    """The text is an id, which is returned as it is, or an address, with or without its scheme."""
    site = site_of(platform)
    addresses = site.defined.get("addresses", {})
    host, _, rest = re.sub("^https?://", "", text).partition("/")
    is_on_site = host in (origin.partition("://")[2] for origin in site.defined.get("origins", ()))
    if not is_on_site and "://" not in text:
        return text
    pattern, path = addresses.get("chat_pattern"), "/" + re.split("[?#]", rest)[0]
    if is_on_site and pattern and (found := re.search(pattern, path)) and found[1]:
        return f"{addresses.get('id_prefix', '')}{found[1]}"
    raise Invalid("not_a_chat", f"That is not the address of a chat on {site.label}. Open the chat, and copy it again.")
