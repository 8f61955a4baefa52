import pytest

from conductor.text.visible import make_visible

pytestmark = pytest.mark.pure


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        pytest.param("ls\t-la\n你好 é 😀", "ls\t-la\n你好 é 😀", id="ordinary text"),
        pytest.param("rm \u202etxt.a", "rm ⟨U+202E⟩txt.a", id="direction override"),
        pytest.param("a\u200bb\u00a0c", "a⟨U+200B⟩b⟨U+00A0⟩c", id="zero-width and no-break spaces"),
        pytest.param("rm x\rls\x1b[K", "rm x⟨U+000D⟩ls⟨U+001B⟩[K", id="terminal controls"),
        pytest.param("a\u3164\ufe0f\U000e0041", "a⟨U+3164⟩⟨U+FE0F⟩⟨U+E0041⟩", id="fillers, selectors and tags"),
    ],
)
def test_characters_that_could_hide_part_of_a_command_are_spelled_out(text, shown):
    assert make_visible(text) == shown
