"""Reading the status mark and the folded turns in a chat's page."""

from selenium.webdriver import ActionChains, Keys

from tests.browser.steps import wait_until_settled
from tests.support.server import block
from tests.support.waiting import wait_until

LONG = "exec::seq -f 'line %g of the output' 60"
FOLDS = "[...document.querySelectorAll('[data-conductor-fold]')]"


def mark_of(chat):
    """The words in the mark's closed shadow root, which WebDriver can enter and the page cannot."""
    browser, target = chat.browser, {"context": chat.handle}
    found = browser.bidi(
        "script.evaluate",
        expression="document.querySelector('conductor-mark')",
        target=target,
        awaitPromise=False,
        serializationOptions={"maxDomDepth": 5, "includeShadowTree": "all"},
    )["result"]

    def words(node):
        value = node["value"]
        return value.get("nodeValue", "") + "".join(map(words, value.get("children", [])))

    return words(found["value"]["shadowRoot"]).removeprefix("Conductor · ") if found["type"] == "node" else None


def wait_for_mark(chat, words):
    wait_until(lambda: mark_of(chat) == words, timeout=30, what=f"the mark to read {words}")


def wait_for_folds(chat, *states):
    chat.wait_for(f"return {FOLDS}.map((fold) => fold.dataset.conductorFold).join() === args[0]", ",".join(states))


def click_line(chat):
    fold = chat.find("[data-conductor-fold]")
    chat.run(f"{FOLDS}.at(-1).scrollIntoView()")
    ActionChains(chat.show(), duration=0).move_to_element(fold).perform()
    x, y = chat.run(f"const box = {FOLDS}.at(-1).getBoundingClientRect(); return [box.left + 30, box.top + 12]")
    actions = ActionChains(chat.show(), duration=0)
    actions.w3c_actions.pointer_action.move_to_location(int(x), int(y)).click()
    actions.perform()


def check_folding(server, chat):
    """Of three turns in a connected chat, only the long one of ours is folded, and nothing reads differently."""
    site = chat.site
    site.script(block("exec::echo short"), block(LONG), "Finished.", "Again.", "Edited.")
    chat.say("Why did [baa:0123abcd] fail? " + "A long question of my own. " * 15)
    site.wait_for_turns(3)
    wait_until_settled(server, site, chat.conversation_id)
    sent = site.turns[2].text
    wait_for_folds(chat, "closed")
    read = f"""const [fold] = {FOLDS};
        getSelection().selectAllChildren(fold);
        const texts = [fold.innerHTML, fold.innerText, getSelection().toString()];
        getSelection().removeAllRanges();
        return [fold.offsetHeight, texts]"""
    height, folded = chat.run(read)
    assert height < 50
    assert all("line 60 of the output" in text for text in folded)
    unfolded = read.replace(
        "getSelection().select", "fold.removeAttribute('data-conductor-fold'); getSelection().select"
    )
    full_height, plain = chat.run(unfolded)
    assert (plain, full_height > 3 * height) == (folded, True)
    wait_for_folds(chat, "closed")  # the page took the attribute off, as a framework may

    click_line(chat)
    wait_for_folds(chat, "open")
    assert chat.run(read)[0] >= full_height
    chat.run(f"""const [fold] = {FOLDS}, copy = fold.cloneNode(true);
        for (const name of ["data-conductor-fold", "data-conductor-label", "tabindex"]) copy.removeAttribute(name);
        window.putBack = () => copy.replaceWith(fold);
        fold.replaceWith(copy)""")
    wait_for_folds(chat, "open")
    chat.run("putBack()")
    chat.find("[data-conductor-fold]").send_keys(Keys.ENTER)
    wait_for_folds(chat, "closed")

    if site.platform == "mistral":  # its stand-in has no button to regenerate
        return
    chat.regenerate()
    wait_until(lambda: chat.messages[-1] == ("assistant", "Again."))
    assert chat.messages[-2] == ("user", sent)
    wait_for_folds(chat, "closed")
