import pytest

from instructions.conversations import holds, identity
from instructions.models import Binding, Conversation, Hold


@pytest.fixture
def chat(db):
    return Conversation.objects.create(platform="test")


@pytest.mark.parametrize(
    ("reason", "text", "until_person_writes"),
    [
        ("paused", "You paused this chat.", False),
        ("turn_limit", "This chat took 7 automatic turns in a row. Write to it, or resume it.", True),
        ("repeated_failure", "The same instruction failed 3 times in a row. Write to the chat, or resume it.", True),
        ("login", "The site wants you to sign in. Then write to the chat, or resume it.", True),
    ],
)
def test_a_hold_stores_its_reason_and_is_shown_in_words(chat, settings, reason, text, until_person_writes):
    settings.TURN_LIMIT = 7
    holds.place(chat.pk, reason)
    hold = Hold.objects.get()
    assert (hold.stored_text, hold.text, hold.until_person_writes) == ("", text, until_person_writes)


def test_the_pause_of_everything_says_so(db):
    holds.pause(None, actor="test")
    assert Hold.objects.get().text == "You paused everything."


@pytest.mark.parametrize(
    ("verdict", "start"),
    [("MISMATCH", "Another account is signed in."), ("UNKNOWN", "The signed-in account is unknown")],
)
def test_an_identity_hold_says_what_is_wrong_with_the_account(chat, verdict, start):
    identity.enforce(Binding.objects.create(conversation=chat, identity=verdict, strict=True))
    assert Hold.objects.get(reason="identity").text.startswith(start)
