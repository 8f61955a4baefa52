"""Real Firefox and Chromium, with all their traffic routed to the stand-ins. conftest.py has the fixtures.

    browser.install(server.extension)        # removed again, with its storage, when the test ends
    browser.switch_on("kimi")                # for a site that is off at first
    chat = browser.open_chat(site)           # a new chat; or open_chat(site, conversation_id), in a window of its own
    chat.say("Go")                           # real key presses, then Enter; chat.type(...) leaves a draft
    chat.wait_until_idle()
    chat.draft, chat.messages, chat.conversation_id, chat.files, chat.busy
    chat.stop(), chat.regenerate(), chat.edit("..."), chat.go_to(other_id), chat.reload(), chat.close()
    chat.hide(), chat.show()
    popup = browser.open_popup(chat)
    popup.click("#connect"), popup.text, popup.wait_for_text("Connected"), popup.screenshot(path)
    popup.run("return await chrome.storage.local.get(args[0])", "outbox")
    browser.tabs(), browser.chats(site)      # also those that the extension opened

Reading a tab (`run` and the properties) never brings it to the front. Typing, clicking and `find` do, as for a person.
"""

from tests.browser.harness.browsers import KINDS, Browser, require
from tests.browser.harness.tabs import Chat, Tab

__all__ = ["KINDS", "Browser", "Chat", "Tab", "require"]
