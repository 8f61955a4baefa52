"""What a site's definition says of a chat's own page: where it is, and which part of its title names the chat."""

import re
from urllib.parse import quote, urlsplit

from bridge.browsers.sites import site_of
from instructions.conversations.models import Conversation
from instructions.conversations.naming import one_line

_SEPARATOR = " [-|·•–—] "


def chat_url(conversation: Conversation) -> str | None:
    """The page gave the id, so it is only ever one piece of an address that the definition takes for a chat's."""
    defined = site_of(conversation.platform).defined
    addresses = defined.get("addresses", {})
    chat_id = conversation.site_id.removeprefix(addresses.get("id_prefix", ""))
    if not (addresses.get("chat") and chat_id.strip(".")):
        return None
    address = addresses["chat"].replace("{id}", quote(chat_id, safe=""))
    if (pattern := addresses.get("chat_pattern")) and not re.search(pattern, urlsplit(address).path):
        return None
    return f"{defined['origins'][0]}{address}"


def chat_title(platform: str, tab_title: str) -> str:
    """The tab's title without the site's own names at its ends. It is empty when the tab names only the site."""
    site = site_of(platform)
    hosts = [urlsplit(origin).netloc for origin in site.defined.get("origins", [])]
    name = "|".join(map(re.escape, [site.label, platform, *hosts, *site.defined.get("site_titles", [])]))
    # With a separator at each end, a name is always between two.
    title = f" - {one_line(tab_title)} - "
    start = re.match(f"(?i) - (?:(?:{name}){_SEPARATOR})*", title)
    assert start
    return re.sub(f"(?i)(?:{_SEPARATOR}(?:{name}))* - $", "", title[start.end() :])
