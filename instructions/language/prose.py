"""What a message says to the person, without its instructions."""

from instructions.language.markdown import Fence, scan


def prose_of(message: str) -> str:
    text = "\n".join(message.splitlines()) + "\n"
    pieces, start = [], 0
    for found in scan(text):
        if isinstance(found, Fence) and found.is_block:
            pieces.append(text[start : found.start])
            start = text.index("\n", found.start) + 1 + len(found.content)
            if found.closing:
                start = text.index("\n", start) + 1
    return "\n\n".join(filter(None, map(str.strip, [*pieces, text[start:]])))
