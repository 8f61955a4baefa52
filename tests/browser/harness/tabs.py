"""A tab, and what a person does in a chat."""

import base64
import contextlib
import json

from selenium.common import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests.support.waiting import wait_until


class BidiError(Exception):
    pass


class Tab:
    def __init__(self, browser, handle):
        self.browser, self.handle = browser, handle

    def run(self, script, *args):
        """Run the body of an async function in the page's own world. `args` and the result travel as JSON."""
        call = f"(async (...args) => {{ {script} }})(...{json.dumps(args)}).then((v) => JSON.stringify(v ?? null))"
        outcome = self.browser.bidi(
            "script.evaluate", expression=call, target={"context": self.handle}, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return json.loads(outcome["result"]["value"])

    def wait_for(self, script, *args, timeout=20):
        """Return the script's first truthy result."""

        def result():
            with contextlib.suppress(BidiError):  # between two pages, the tab has none to ask
                return self.run(script, *args)

        return wait_until(result, timeout=timeout, what=f"{script} {args}")

    def wait_for_text(self, text, timeout=20):
        self.wait_for("return document.body?.innerText.includes(args[0])", text, timeout=timeout)

    @property
    def url(self):
        return self.browser.bidi("browsingContext.getTree", root=self.handle, maxDepth=0)["contexts"][0]["url"]

    @property
    def text(self):
        return self.run("return document.body.innerText")

    def load(self, url):
        self.browser.bidi("browsingContext.navigate", context=self.handle, url=url, wait="complete")

    def reload(self):
        self.browser.bidi("browsingContext.reload", context=self.handle, wait="complete")

    def close(self):
        """Chromium forgets a close that comes just as the tab goes to another page, so it is asked again."""

        def close():
            try:
                self.browser.bidi("browsingContext.close", context=self.handle, patience_seconds=3)
            except (TimeoutError, BidiError):  # an error if an earlier request was only slow
                return all(tab.handle != self.handle for tab in self.browser.tabs())
            return True

        wait_until(close, timeout=60, what="the tab to close")

    def show(self):
        """Bring the tab to the front, and return Selenium's driver, pointed at it."""
        self.browser.driver.switch_to.window(self.handle)
        self.browser.bidi("browsingContext.activate", context=self.handle)
        return self.browser.driver

    def hide(self):
        self.show()
        self.browser.bidi("browsingContext.create", type="tab", referenceContext=self.handle)
        self.wait_for("return document.hidden")

    def find(self, selector):
        """Return the last match as a Selenium element, once there is one."""
        driver = self.show()
        return wait_until(lambda: driver.find_elements(By.CSS_SELECTOR, selector), timeout=20)[-1]

    def click(self, selector):
        self.find(selector).click()

    def press(self, label):
        """Click the button with this text, once it is there and enabled."""
        driver = self.show()

        def click():
            # News from the server may redraw the button between finding and clicking it.
            with contextlib.suppress(NoSuchElementException, StaleElementReferenceException):
                button = driver.find_element(By.XPATH, f'//button[.="{label}" and not(@disabled)]')
                driver.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", button)
                button.click()
                return True

        wait_until(click, what=label)

    def screenshot(self, path):
        self.show()
        shot = self.browser.bidi("browsingContext.captureScreenshot", context=self.handle, origin="document")
        path.write_bytes(base64.b64decode(shot["data"]))


class Chat(Tab):
    def __init__(self, browser, handle, site):
        super().__init__(browser, handle)
        self.site = site

    @property
    def draft(self):
        """The composer's text, as the editor's own model holds it."""
        return self.run("return standin.composer.editor.text()")

    @property
    def files(self):
        return self.run("return standin.composer.files()")

    @property
    def messages(self):
        """The transcript, as (role, text) pairs."""
        return [tuple(message) for message in self.run("return standin.messages()")]

    @property
    def conversation_id(self):
        return self.run("return standin.conversation()")

    @property
    def busy(self):
        return self.run("return standin.busy()")

    def wait_until_ready(self):
        self.wait_for("return window.standin?.ready()")

    def wait_until_idle(self):
        self.wait_for("return !standin.busy()")

    def type(self, text):
        """Add to the draft with real key presses."""
        keys = self._keyboard()
        for number, line in enumerate(text.split("\n")):
            if number:
                keys.key_down(Keys.SHIFT).send_keys(Keys.ENTER).key_up(Keys.SHIFT)
            keys.send_keys(line)
        keys.perform()

    def paste(self, text):
        """Add to the draft as a paste of plain text does."""
        self._keyboard()
        self.run(
            """const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", args[0]);
            const event = new ClipboardEvent("paste", { bubbles: true, cancelable: true });
            Object.defineProperty(event, "clipboardData", { value: clipboardData });
            standin.composer.editor.element.dispatchEvent(event);""",
            text,
        )

    def clear(self):
        self._keyboard().key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL).send_keys(Keys.DELETE).perform()

    def send(self):
        """Press Enter once the page is idle, and return when the site has the turn."""
        self.wait_until_idle()
        self._making_a_turn(self._keyboard().send_keys(Keys.ENTER).perform)

    def say(self, text):
        self.type(text)
        self.send()

    def stop(self):
        assert self.busy
        self.show().execute_script("return standin.composer.button").click()
        self.wait_until_idle()

    def regenerate(self):
        self.wait_until_idle()
        self._making_a_turn(self._action("regenerate").click)

    def edit(self, text):
        """Replace the last prompt."""
        self._action("edit").click()
        self.find('[aria-label="Edited message"]').send_keys(text)
        self._making_a_turn(self.find('[aria-label="Save edit"]').click)

    def go_to(self, conversation_id=None):
        """Move to another chat, or a new one, without a page load."""
        self.run("standin.navigate(args[0])", self.site.url(conversation_id))
        self.wait_until_ready()

    def reload(self):
        super().reload()
        self.wait_until_ready()

    def _action(self, name):
        """The last message's button, which each site labels in its own way."""
        label = self.run("return standin.labels[args[0]]", name)
        return self.find(f'main button[aria-label="{label}"]')

    def _keyboard(self):
        driver = self.show()
        self.run(
            """const { element } = standin.composer.editor;
            if (document.activeElement === element) return;
            element.focus();
            if (element.setSelectionRange) return element.setSelectionRange(element.textLength, element.textLength);
            getSelection().selectAllChildren(element.lastChild);
            getSelection().collapseToEnd();"""
        )
        return ActionChains(driver, duration=0)

    def _making_a_turn(self, action):
        def received():
            return len(self.site.turns) + len(self.site.refused)

        before = received()
        action()
        wait_until(lambda: received() > before, timeout=20)
