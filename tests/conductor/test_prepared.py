"""A prepared query gives what the ORM gives."""

import gc
import inspect
import re
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
from django.db import IntegrityError, connection
from django.forms import model_to_dict
from django.utils import timezone

from conductor.db.prepared import insert, prepared, update
from conductor.db.shortcuts import advance
from instructions.conversations.models import Binding, Conversation
from instructions.pipeline.models import Message
from instructions.workspaces.models import Workspace

pytestmark = pytest.mark.django_db(transaction=True)


def named(platform, site_id):
    rows = Conversation.objects.filter(site_id=site_id, rewound=False, platform=platform)
    return rows.select_related("binding__workspace").order_by("pk")


@pytest.fixture
def message():
    conversation = Conversation.objects.create(platform="test", site_id="it's 100%s")
    Binding.objects.create(conversation=conversation, workspace=Workspace.objects.create(name="w", path="/w"))
    fields = {"errors": [{"code": "é"}], "typed_characters": 1, "state": Message.State.RUNNING}
    return insert(Message(conversation=conversation, **fields))


def test_a_prepared_query_takes_new_values_on_any_thread(message, django_assert_num_queries):
    fetch = prepared(named)
    assert fetch("test", "other") == fetch("test", None) == []

    def on_a_thread():
        try:
            return fetch("test", "it's 100%s")
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        (row,) = pool.submit(on_a_thread).result()
    assert model_to_dict(row) == model_to_dict(named("test", "it's 100%s").get())
    with django_assert_num_queries(0):
        assert row.binding.workspace.name == "w"


def test_a_prepared_row_has_the_fields_and_relations_that_the_orm_gives_it(message, django_assert_num_queries):
    def with_context(message_id):
        related = ("workspace", "conversation__binding__workspace")
        return Message.objects.filter(pk=message_id).select_related(*related).defer("raw_text")

    update(message, {"raw_text": "later"})
    [row], expected = prepared(with_context)(message.pk), with_context(message.pk).get()
    assert vars(row) | {"_state": None} == vars(expected) | {"_state": None}
    with django_assert_num_queries(0):
        assert row.workspace is None
        assert row.conversation.binding.conversation is row.conversation
    with django_assert_num_queries(1):
        assert row.raw_text == "later"
    row.save()
    assert Message.objects.count() == 1


@pytest.mark.parametrize(
    ("names", "flat"), [(("errors", "stale", "created_at", "settled_at"), False), (["errors"], True)]
)
def test_prepared_values_are_converted_and_counted(message, django_assert_num_queries, names, flat):
    def values():
        return Message.objects.values_list(*names, flat=flat)

    with django_assert_num_queries(2):
        assert prepared(values)() == list(values())


def test_a_query_whose_rows_cannot_be_read_is_refused():
    with pytest.raises(TypeError, match="prepared query yields"):
        prepared(lambda: Message.objects.values("pk"))()


def test_a_database_error_is_djangos_own(message):
    with pytest.raises(IntegrityError):
        update(message, {"state": None})


def test_an_inserted_row_is_stored_with_its_defaults(message):
    assert model_to_dict(Message.objects.get()) == model_to_dict(message)


def test_an_update_changes_the_row_and_its_copy(message):
    changes = {"settled_at": timezone.now(), "errors": [], "workspace": Workspace.objects.get(), "stale": True}
    assert update(message, changes)
    assert (message.stale, model_to_dict(Message.objects.get())) == (True, model_to_dict(message))


def test_only_the_first_of_two_copies_advances(message):
    other = Message.objects.get()
    assert advance(message, expected=("waiting", "running"), to="done", reply="first")
    assert not advance(other, expected="running", to="rejected", reply="second")
    assert (other.state, Message.objects.get().reply) == ("running", "first")


@pytest.mark.sqlite
def test_no_prepared_query_goes_through_all_the_history_of_a_workspace_or_a_site():
    import_module("conductor.asgi")
    fetch_code, plans = prepared(named).__code__, {}
    queries = [one for one in gc.get_objects() if type(one) is type(named) and one.__code__ is fetch_code]
    for query in (one for one in queries if one.__module__ != __name__):
        sql, parameters, _ = inspect.getclosurevars(query).nonlocals["compile_once"]()
        with connection.cursor() as cursor:
            cursor.execute(f"EXPLAIN QUERY PLAN {sql}", [1] * len(parameters))
            plans[query.__name__] = [row[-1] for row in cursor.fetchall()]
    few_rows = re.compile("instructions_policyrule|bridge_site")
    walks = re.compile(r"^SCAN|\((workspace_id|platform)=\?\)")
    assert "_approved_writes" in plans
    slow = {name: step for name, plan in plans.items() for step in plan if walks.search(step)}
    assert {name: step for name, step in slow.items() if not few_rows.search(step)} == {}
