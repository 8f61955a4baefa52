"""Long answers in pages, for hosts whose reader is a model with a limit on a tool's result."""

from conductor.client import ClientError
from conductor.text.counting import counted

PAGE_CHARACTERS = 40_000


def page_of(text: str, number: int) -> tuple[str, int]:
    """That page, and how many there are. Pages end after a line where they can, and joined they are the text."""
    pages = []
    while len(text) > PAGE_CHARACTERS:
        end = text.rfind("\n", PAGE_CHARACTERS // 2, PAGE_CHARACTERS) + 1 or PAGE_CHARACTERS
        pages.append(text[:end])
        text = text[end:]
    pages.append(text)
    if not 1 <= number <= len(pages):
        raise ClientError("bad_input", f"There is no page {number}. The answer has {counted(len(pages), 'page')}.")
    return pages[number - 1], len(pages)


def describe_page(number: int, count: int, tool: str, round_id: str) -> str | None:
    if count == 1:
        return None
    more = f' Call `{tool}` with round_id "{round_id}" and page {number + 1} for the next.' if number < count else ""
    return f"This is page {number} of {count}.{more}"
