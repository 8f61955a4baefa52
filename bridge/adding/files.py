"""Reading an exported definition's file. Client commands import this, so it stays light."""

from typing import IO

from conductor.errors import Invalid, TooLarge
from conductor.text.encodings import NotText, decode_text

MOST_BYTES = 1_000_000


def text_of(file: IO[bytes]) -> str:
    if len(data := file.read(MOST_BYTES + 1)) > MOST_BYTES:
        raise TooLarge("too_large", f"A site's definition is a file of at most {MOST_BYTES:,} bytes.")
    try:
        return decode_text(data)
    except NotText as error:
        raise Invalid("invalid_definition", f"That file is not a site's definition. {error}") from None
