"""Finding chats, commands and changed files."""

import uuid

import pytest
from django.test import override_settings

from bridge.models import Round
from bridge.rounds import erasing
from conductor.text.folding import fold
from instructions.conversations.lookup import Chat
from instructions.models import Conversation, Message, StepWords, Workspace
from instructions.pipeline.stages.ingest import ingest
from instructions.pipeline.stages.plan import Submission
from instructions.purging import prune_messages
from tests.support.console import Console, text_of
from tests.support.server import block

LISTS = ("search/", "instructions/conversation/", "instructions/instruction/")


@pytest.fixture(scope="module")
def console(_shared_server):
    return Console(_shared_server)


@pytest.fixture
def run(db, tmp_path):
    Workspace.objects.create(name="project", path=tmp_path, is_default=True)
    return lambda text: ingest(Submission(Chat("test", "chat-1"), uuid.uuid4().hex, block(text), "api", "test"))


def found(client, query, **more):
    context = client.get("/admin/search/", {"q": query} | more).context
    return {name: context[name] for name in ("chats", "files", "steps", "rounds") if context.get(name)}


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("café.md", "CAFÉ"),
        ("cafe\u0301.md", "café"),
        ("Café", "cafe"),
        ("Straße", "STRASSE"),
        ("ОТЧЁТ", "отчёт"),
        ("ΟΔΟΣ", "οδος"),
        ("İzmir \u0131s\u0131", "izmir ISI"),
        ("年度报告", "报告"),
        ("ﾃﾞｰﾀ", "データ"),
        ("한글", "\u1112\u1161\u11ab"),
    ],
)
def test_case_accents_and_unicode_form_do_not_matter(stored, typed):
    assert fold(typed) in fold(stored)


@pytest.mark.parametrize(("stored", "typed"), [("データ", "テータ"), ("किताब", "कताब"), ("한", "하")])
def test_a_mark_that_makes_another_word_does_matter(stored, typed):
    assert fold(typed) not in fold(stored)


def test_the_chat_that_changed_a_file_is_found_from_every_search_box(shared, relay, console):
    for number in range(9):
        (shared.workspace / f"m{number:02}.py").write_text("old\n" if number == 7 else "other\n")
    editor, writer = relay.chat().bind("auto"), relay.chat().bind("auto")
    editor.exchange(block("exec::grep -l old *.py | xargs sed -i s/old/new/"))
    writer.exchange(block("files/write::café.md\nhello"))
    writer.exchange(block("files/write::Отчёт 年度.md\nhello"))
    queries = {"m07.py": editor, "SED M07.PY": editor, "CAFÉ.md": writer, "cafe\u0301": writer, '"ОТЧЁТ 年"': writer}
    for place in LISTS:
        for query, chat in queries.items():
            page = console.page(place, params={"q": query}).text
            named = [one for one in (editor, writer) if f"conversation/{one.binding['conversation']}/" in page]
            assert named == [chat], (place, query)
        assert "Nothing matches" in text_of(console.page(place, params={"q": "m06.py"}))
    assert "m07.py modified" in text_of(console.page("search/?q=m07"))


def test_a_chat_is_found_by_its_title_its_given_name_and_its_id(operator):
    chat = Conversation.objects.create(platform="claude", site_id="6942a1f3-77", title="Über Käse", given_name="План")
    Conversation.objects.create(platform="claude", site_id="other")
    for query in ("ÜBER käse", "план", "claude 6942A1F3"):
        assert list(found(operator, query)["chats"]) == [chat]


def test_wildcards_are_plain_text_and_bad_input_is_answered(operator, run):
    run("exec::echo 100% a_b")
    run("exec::echo 1000 axb \\")
    assert [len(found(operator, query)["steps"]) for query in ("100%", "a_b", "\\", "ECHO")] == [1, 1, 1, 2]
    assert [found(operator, query) for query in ("\0", '"', " ", "' OR 1=1 --")] == [{}] * 4
    for place in LISTS:
        assert "500 characters at most" in operator.get(f"/admin/{place}", {"q": "x" * 501}).text
        assert operator.get(f"/admin/{place}", {"q": " ".join(map(chr, range(0x4E00, 0x4EF0)))}).status_code == 200


def test_a_long_list_is_cut_newest_first_and_says_how_many_more(operator, run):
    for number in range(12):
        run(f"exec::make target{number}")
    steps = found(operator, "make")["steps"]
    assert (steps.rows[0].params["command"], len(steps), steps.more) == ("make target11", 10, 2)
    assert "2 more among the steps" in operator.get("/admin/search/?q=make").text
    assert len(found(operator, "make", rows=steps.longer)["steps"]) == 12


def test_erasing_a_round_and_retention_take_the_words_too(operator, run):
    erased, pruned = run("files/read::erased.txt"), run("files/read::pruned.txt")
    Message.objects.update(settled_at=erased.conversation.created_at)
    round = Round.objects.create(conversation=erased.conversation, state="answered")
    round.messages.add(erased.message_id)
    erasing.note_collected(Round.objects.all())
    with override_settings(ROUND_TEXT_SECONDS=0):
        erasing.erase_collected()
    assert found(operator, "erased.txt") == {}
    assert [step.message_id for step in found(operator, "pruned.txt")["steps"]] == [pruned.message_id]
    with override_settings(RETENTION_DAYS=0):
        prune_messages()
    assert not StepWords.objects.exists()


def test_a_blocked_round_is_listed_as_blocked_and_found_by_its_short_id(operator, past):
    Round.objects.filter(orphan=None).delete()
    round, other = Round.objects.order_by("pk")
    other.conversation.hold_set.all().delete()
    other.orphan.delete()
    past.chat.hold_set.all().delete()
    for query in (str(round), round.key.hex[:8].upper(), str(round.key)):
        assert list(found(operator, query)["rounds"]) == [round]
        listed = operator.get("/admin/bridge/round/", {"q": query}).context["cl"].result_list
        assert [(one, one.shown_state) for one in listed] == [(round, "blocked")]
        assert list(operator.get("/admin/bridge/orphan/", {"q": query}).context["cl"].result_list) == [round.orphan]
    for state, listed in (("blocked", round), ("waiting", other)):
        assert list(operator.get(f"/admin/bridge/round/?state__exact={state}").context["cl"].result_list) == [listed]
