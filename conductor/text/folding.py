"""Comparing text without regard to letter case, accents or Unicode form.

SQLite ignores the case of ASCII letters only, and PostgreSQL's answer depends on its locale. So what is searched is
stored folded, and the database compares it as it is.
"""

import re
import unicodedata

# Only the accents of Latin, Greek and Cyrillic letters. In other scripts a mark makes another word.
_ACCENTS = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))
    return unicodedata.normalize("NFC", bare).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")
