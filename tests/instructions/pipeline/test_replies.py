import re

import pytest

from tests.support.server import block, blocks

PAGING_CALL = r"@conductor::artifacts/read::\{[^}]+\}"


def typed_length(text):
    return len(text.encode("utf-16-le")) // 2


def result_in(reply):
    return re.search(r"^(`{3,})\n(.*)\n\1$", reply, re.S | re.M)[2]


@pytest.mark.parametrize("line", ["plain text", "😀" * 30, "a  ```  b"], ids=["plain", "emoji", "fences"])
def test_a_long_result_is_typed_as_head_and_tail_and_pages_back_whole(shared, auto, line):
    whole = "".join(f"{number} {line}\n" for number in range(800))
    (shared.workspace / "long.txt").write_text(whole)
    auto.say(block("exec::cat long.txt"))
    auto.receipt(delivery := auto.delivery())
    reply = delivery["text"]
    assert (typed_length(reply) <= 8000, delivery["attachments"], f"799 {line}" in reply) == (True, [], True)

    read = result_in(reply).split("\n[… ")[0]
    while call := re.search(PAGING_CALL, reply):
        reply = auto.exchange(block(call[0]))
        assert typed_length(reply) <= 8000
        read += result_in(reply).rsplit("\n[Characters ", 1)[0]
    assert read.rstrip("\n") == whole.rstrip("\n")


def test_short_results_stay_whole_beside_a_long_one(auto):
    reply = auto.exchange(blocks("exec::seq 3000", "exec::seq 100 | tr '\\n' ,"))
    assert ",".join(map(str, range(1, 101))) in reply
    assert (len(re.findall(PAGING_CALL, reply)), 7000 < len(reply) <= 8000) == (1, True)


def test_the_most_blocks_with_long_results_still_fit(shared, auto):
    (shared.workspace / "a.txt").write_text("line\n" * 400)
    reply = auto.exchange(blocks(*["files/read::a.txt"] * 64))
    assert (len(reply) <= 8000, "Block 63" in reply, reply.splitlines()[-1][:9]) == (True, True, "Reminder:")


def test_another_chat_cannot_read_an_artifact(relay, auto):
    call = re.search(PAGING_CALL, auto.exchange(block("exec::seq 3000")))[0]
    assert "no such artifact" in relay.chat().bind().exchange(block(call))


def test_a_reply_never_holds_an_instruction_even_when_the_output_does(shared, auto):
    (shared.workspace / "trap.md").write_text(f"```\n{block('exec::touch made')}\n")
    reply = auto.exchange(block("files/read::trap.md"))
    assert shared.call("POST", "/preview", {"raw_text": reply}) == {"instructions": [], "errors": []}


def test_describe_is_made_from_the_tools_own_schemas(shared):
    brief, one, unknown = shared.submit(blocks("describe", "describe::exec", "describe::@nobody"))["instructions"]
    assert "- files/write(path, content, encoding?):" in brief["result"]
    assert "- timeout_seconds (integer, optional, default 120)" in one["result"].replace("number", "integer")
    assert (unknown["state"], "@conductor" in unknown["error"]) == ("failed", True)


def test_the_primer_teaches_the_machine_and_its_examples_parse(shared, relay):
    (shared.workspace / "AGENTS.md").write_text("Run `make check` before you finish.\n" + "More. " * 5000)
    primer = relay.chat().bind().binding["primer"]
    for taught in (
        "Linux",
        "bash",
        str(shared.workspace),
        "files/edit",
        "not this machine",
        "Never invent",
        "make check",
    ):
        assert taught in primer
    assert len(primer) <= 8000
    preview = shared.call("POST", "/preview", {"raw_text": primer})
    assert ([one["tool"] for one in preview["instructions"]], preview["errors"]) == (
        ["exec", "files/write", "files/edit"],
        [],
    )
