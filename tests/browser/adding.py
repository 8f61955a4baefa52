"""What a person does on a chat page that Conductor does not know. Nothing here knows any one page."""

from types import SimpleNamespace

from selenium.webdriver import Keys

from tests.browser.test_site_check import install, repeat
from tests.support.server import block
from tests.support.waiting import wait_until

BANNER = "document.querySelector('conductor-banner')?.shadowRoot"


def checked(prompt):
    """A model that does what a site check asks, and greets anyone else."""
    return repeat(SimpleNamespace(text=prompt, attachments=[])) or "Good morning to you."


def wait_for_banner(tab, text, timeout=60):
    try:
        tab.wait_for(f"return {BANNER}?.textContent.includes(args[0])", text, timeout=timeout)
    except AssertionError:
        raise AssertionError(f"The banner says: {tab.run(f'return {BANNER}?.textContent')}") from None


def press_in_banner(tab, label):
    script = f"return [...{BANNER}.querySelectorAll('button')].find((one) => one.textContent === arguments[0])"
    tab.show().execute_script(script, label).click()


def say(tab, text, box="textarea"):
    tab.wait_for("return document.querySelector(args[0])?.disabled === false", box)
    tab.find(box).send_keys(text, Keys.ENTER)


def begin_adding(browser, page, name="Mine", label="Add this site"):
    """Press the popup's button, agree to the host, and return the tab in which Conductor learns the page."""
    own = browser.open(page.origin)
    own.find("textarea")
    popup = browser.open_popup(own)
    popup.wait_for_text(label)
    browser.agree_to(f"{page.origin}/*")
    before = {tab.handle for tab in browser.tabs()}
    if name:
        popup.find("[name=site-name]").send_keys(name)
    popup.press(label)
    [lesson] = wait_until(lambda: [tab for tab in browser.tabs() if tab.handle not in before], what="the tab's copy")
    popup.close()
    own.close()
    return lesson


def add_site(server, browser, page):
    """Load the extension, and add the page as `mine`. Return the tab, which has not been reloaded."""
    install(server, browser)
    page.script(checked)
    lesson = begin_adding(browser, page)
    wait_for_banner(lesson, "Send one short message")
    say(lesson, "Hello there")
    wait_for_banner(lesson, "It has passed its check.")
    assert len(page.prompts) == 3
    page.prompts.clear()
    return lesson


def connect(browser, tab):
    """Connect the tab's new chat, which puts the primer in its composer. Return the popup."""
    popup = browser.open_popup(tab)
    popup.press("Connect this chat")
    tab.wait_for("return document.querySelector('textarea').value.includes('@conductor::')")
    return popup


def three_turn_job(server, browser, page):
    """A new chat reads a file, writes a script after approval, and runs it. Return the chat's tab."""
    notes = "The number is 21.\n# a_b *c* \\d <g> &amp; `h`\n    four spaces\n\ta tab\n你好 🙂\n"
    (server.workspace / "notes.txt").write_text(notes)
    page.script(
        f"I will look.\n\n{block('files/read::notes.txt')}\n\nOne moment.",
        block("files/write::double.sh\necho doubled $((21 * 2))"),
        block("exec::sh double.sh"),
        "It is 42.",
    )
    chat = browser.open(page.origin)
    chat.find("textarea").send_keys("Double my number.")
    popup = connect(browser, chat)
    say(chat, "")

    popup.wait_for_text("+echo doubled", timeout=60)
    assert not (server.workspace / "double.sh").exists()
    popup.press("Approve once")
    popup.wait_for('return document.querySelector("pre")?.textContent.endsWith("sh double.sh")', timeout=60)
    popup.press("Approve once")

    chat.wait_for_text("It is 42.", timeout=60)
    wait_until(
        lambda: {one["state"] for one in server.call("GET", "/deliveries")["items"]} == {"sent"}, what="every receipt"
    )
    task, read, written, run = page.prompts
    assert task.endswith("\n\nDouble my number.")
    assert notes in read
    assert "double.sh" in written
    assert "doubled 42" in run
    return chat
