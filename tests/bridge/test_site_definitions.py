import json
import re
from pathlib import Path

import pytest

from bridge.browsers import definitions, export, shipped
from bridge.browsers.selectors import CONTROLS, MEANINGS
from conductor.errors import Invalid

REFERENCE = Path(__file__).parents[2] / "docs/reference/site-definitions.md"


def example():
    return json.loads(re.search(r"```json\n(.*?)```", REFERENCE.read_text(), re.S)[1])


@pytest.mark.parametrize("path", sorted(shipped.EXTENSION.glob("sites/*/site.json")), ids=lambda path: path.parent.name)
def test_a_shipped_definition_is_valid_and_named_as_its_folder(path):
    data = json.loads(path.read_bytes())
    definition = definitions.parse(data)
    assert definition.as_data() == data
    assert definition.platform == path.parent.name
    assert definition.evidence.level in ("recorded", "described")


def test_the_example_in_the_reference_is_valid():
    assert definitions.parse(example()).as_data() == example()


def changed(path, value):
    """The example, with the value at this path replaced."""
    data = place = example()
    *steps, last = (int(step) if step.lstrip("-").isdigit() else step for step in path.split("."))
    for step in steps:
        place = place[step]
    place[last] = value
    return data


STREAM = "reading.streams.0"


@pytest.mark.parametrize(
    ("path", "value", "said"),
    [
        ("format", 2, "format"),
        ("platform", "My Site", "platform"),
        ("label", "two\nlines", "label"),
        ("script", "alert(1)", "script: Extra inputs"),
        ("origins", [], "origins"),
        *(
            ("origins", [origin], "is not an origin")
            for origin in ("https://a.test/", "https://*.test", "a.test", "https://a.test:443", "https://me@a.test")
        ),
        ("budget_characters", 1999, "budget_characters"),
        ("budget_characters", 100_001, "budget_characters"),
        ("addresses.chat", "/c/", "needs {id}"),
        ("addresses.new_chat", ".other.test/", "Start it with /"),
        ("addresses.chat_pattern", "^/c/\\w+$", "exactly one group"),
        ("addresses.chat_pattern", "^/c/(", "not a regular expression"),
        ("addresses.chat_pattern", "(?i)^/c/(.+)", "a browser's regular expressions lack"),
        ("addresses.chat_pattern", "^/c/(.++)", "a browser's regular expressions lack"),
        *(
            ("addresses.login_pattern", pattern, "could take too long")
            for pattern in ("(a+)+$", "(?:a|a)*b", "(?:[^/]+/?)*x", ".*.*.*x", "(?:a?){30}b", "a?" * 30, "(a{1,9}){9}")
        ),
        ("addresses.login_pattern", "[^](a+)+[b]", "at the start of a class"),
        (f"{STREAM}.rules.0.when", {"data/error": {"not": {"matches": r"(\w+\s?)*$"}}}, "could take too long"),
        (f"{STREAM}.requests.0.model", "query/token", "looks like a credential"),
        (f"{STREAM}.rules.1.model", ["data/model", {"all": ["data/read_write_token"]}], "looks like a credential"),
        (f"{STREAM}.rules.1.append", {"each": "data/cookies", "take": "value"}, "looks like a credential"),
        ("reading.accounts", [{"path": "/me", "account_id": "response/accessToken"}], "looks like a credential"),
        *(
            (f"{STREAM}.rules.-1.when", {"data/more": expected}, "would match an empty frame")
            for expected in (None, [False, None], {"not": True}, {"not": {"matches": "."}})
        ),
        ("selectors.Send", ["button"], "selectors.Send: Input should be 'composer'"),
        ("selectors.send", ["//button"], "XPath is not supported"),
        ("selectors.send", ["button[[ >>> !!"], "not a CSS selector"),
        ("selectors.send", ["*|"], "not a CSS selector"),
        ("selectors.send", ["button::before"], "not a CSS selector"),
        (f"{STREAM}.framing", "xml", "framing"),
        (f"{STREAM}.framing", "websocket", "go together"),
        (f"{STREAM}.requests.0.path", None, "needs a `path`"),
        (f"{STREAM}.requests.0.prompt", "/body/prompt", "is not a path"),
        (f"{STREAM}.requests.0.prompt", {"each": "body"}, "give `each` and `take`"),
        (f"{STREAM}.rules.-1.when", {}, "only a positive signal"),
        (f"{STREAM}.rules.-1.when", {"data/done": {"is": 1}}, "expect a value"),
        (f"{STREAM}.rules.-1.end", "error", "no answer could be read"),
        (f"{STREAM}.rules.1", {}, "every answer would be empty"),
        ("evidence", {"note": "x" * 64_000}, "at most 64,000 characters"),
    ],
)
def test_a_wrong_definition_is_refused_with_the_place_and_the_cause(path, value, said):
    with pytest.raises(Invalid) as refused:
        definitions.parse(changed(path, value))
    assert said in refused.value.message


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("origins", ["http://127.0.0.1:8080", "http://[::1]:3000", "https://a.test:8443"]),
        ("budget_characters", 2000),
        ("addresses.login_pattern", "^/[^/]+/[^/]+/(?:[^/]+/)*(?:in|up)(?:-[0-9a-f]{4}){3}/[^/]+$"),
        (f"{STREAM}.rules.1.append", "data/token/text"),
        (f"{STREAM}.rules.-1.when", {"data/done": {"not": None}, "data/error": None}),
        ("budget_characters", 100_000),
        ("addresses.chat_pattern", r"^/c\++/(?!x)([*+]+)(?:/)?$"),
        ("selectors.send", ['form > button:has(> svg[d^="M8" i]):not(.a *, [b])', r"#\31 a, .md\:flex"]),
    ],
)
def test_an_unusual_definition_is_taken(path, value):
    assert definitions.parse(changed(path, value)).as_data() == changed(path, value)


def test_the_extension_s_types_and_the_form_have_the_schema_s_controls():
    declared = re.search(r"type Control =(.*?);", (shipped.EXTENSION / "types.d.ts").read_text(), re.S)[1]
    assert set(re.findall(r"\w+", declared)) == set(CONTROLS) == set(MEANINGS)


def test_no_two_shipped_sites_share_an_origin():
    origins = [origin for site in shipped.definitions().values() for origin in site["origins"]]
    assert len(origins) == len(set(origins))


def test_the_extension_is_granted_only_the_first_three_sites_at_install():
    manifest = json.loads(export.files_for("")["manifest.json"])
    hosts = ["https://chatgpt.com/*", "https://gemini.google.com/*", "https://claude.ai/*"]
    assert manifest["host_permissions"] == hosts
    assert [entry["matches"] for entry in manifest["content_scripts"]] == [hosts, *([host] for host in hosts)]
