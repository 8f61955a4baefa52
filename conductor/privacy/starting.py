"""A failure at start-up is told in words. Later ones are not, since their text may be a chat's."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from conductor.masking.redaction import base_name, redact, text_of

MOST_CHARACTERS = 500


@contextmanager
def naming_failures(*passed_on: type[Exception]) -> Iterator[None]:
    """Exit with the cause of whatever the block raises. `passed_on` are the errors that the caller reports itself."""
    try:
        yield
    except passed_on:
        raise
    except Exception as error:
        cause = describe(error)
        if error.__cause__:
            cause += f", after {describe(error.__cause__)}"
        sys.exit(f"conductor: could not start: {cause}. `conductor doctor` checks the installation.")


def describe(error: BaseException) -> str:
    text = " ".join(redact(text_of(error)).split())[:MOST_CHARACTERS]
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({base_name(frames[-1].filename)}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {text}{place}"
