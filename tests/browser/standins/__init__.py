"""Local stand-ins for the chat sites, written from the sites' wire formats.

The `standins` fixture gives every test fresh sites, by platform name. `SITES` are ChatGPT, Gemini and Claude, and
`OPTIONAL_SITES` those that a person switches on:

    site = standins["chatgpt"]
    site.set(transport="handoff", layout="old")   # any field of `Settings`; open pages follow at once
    site.script(Reply(block, thinking="Hm."), "Done.")   # or one function from a Turn to a Reply or a string
    chat = browser.open_chat(site, site.add_conversation())
    chat.say("Go")
    person, result = site.wait_for_turns(2)

Once the script runs out, the model answers "OK.". `site.transports` lists what a site can speak, its default first.
`site.turns` holds the turns that it took, and `site.refused` those that it answered with an HTTP error. A turn's
text is what its request held, so what a person types on ChatGPT arrives as escaped Markdown; a paste does not.
"""

from tests.browser.standins.model import SECRET, Attachment, Reply, Settings, Turn
from tests.browser.standins.network import OPTIONAL_SITES, SITES, Standins

__all__ = ["OPTIONAL_SITES", "SECRET", "SITES", "Attachment", "Reply", "Settings", "Standins", "Turn"]
