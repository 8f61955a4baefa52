import json
import socket

import pytest

from instructions.targets.mcp.schemas import brief_line, explain_offer, signature_of

pytestmark = pytest.mark.pure


STRING = {"type": "string"}


def offer(**schema):
    return {"description": "", "schema": json.dumps({"type": "object"} | schema), "read_only": False}


def problems(field, value, **schema):
    return signature_of("@mcp.a::b", offer(properties={"x": field}, **schema)).check({"x": value})


@pytest.mark.parametrize(
    ("properties", "required", "main"),
    [
        ({"a": STRING, "b": STRING}, ["a"], "a"),
        ({"a": STRING, "b": STRING}, ["a", "b"], None),
        ({"a": STRING}, [], None),
        ({"a": {"type": "integer"}}, ["a"], None),
        ({"a": {"type": ["string", "array"]}}, ["a"], None),
        ({}, ["a"], None),
    ],
)
def test_only_a_lone_required_string_takes_the_string_form(properties, required, main):
    assert signature_of("@mcp.a::b", offer(properties=properties, required=required)).main == main


@pytest.mark.parametrize(
    ("field", "value", "problem"),
    [
        ({"$ref": "#/$defs/count"}, 3, None),
        ({"$ref": "#/$defs/count"}, "3", "x: '3' is not of type 'integer'"),
        ({"items": {"required": ["a"]}}, [{}], "x.0: 'a' is a required property"),
        ({"maxLength": 3}, "a" * 9000, "is too long"),
        ({"pattern": r"^\p{L}+$"}, "été", None),
        ({"pattern": "b"}, "abc", None),
        ({"pattern": "^(a+)+$"}, "a" * 99 + "!", "does not match"),
        ({"pattern": "^(?!a)"}, "a", None),
        ({"type": "text"}, "a", "own schema is not valid"),
        ({"$ref": "#/properties/x"}, "a", "own schema is not valid"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_arguments_are_checked_against_the_schema(field, value, problem):
    found = problems(field, value, **{"$defs": {"count": {"type": "integer"}}})
    assert [problem in line and len(line) < 300 for line in found] == ([True] if problem else [])


@pytest.mark.impure
def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        (problem,) = problems({"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema"}, 1)
        assert "refers to another document" in problem
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("field", [True, None, {"anyOf": [False, 3]}, {"type": [{}]}, {"enum": 4}, {"anyOf": {}}])
def test_an_odd_schema_can_still_be_described(field):
    odd = offer(properties={"x": field}, required=["x", 7])
    assert brief_line("b", odd) == "- b(x)"
    assert "- x (any, required)" in explain_offer("@mcp.a::b", odd)
