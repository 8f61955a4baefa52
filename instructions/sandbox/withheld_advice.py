"""What a model is told when a command seems to have failed for want of a secret that it did not get."""

import re
from collections.abc import Sequence

from instructions.sandbox.environment import PROXIES, withheld_secrets

MOST_NAMED = 5
NOT_SIGNED_IN = re.compile(
    r"\b(?:HTTP|status|error|code)\W{1,3}(?:[\d.]{1,3} )?E?40[137]\b|\bunauthori[sz]ed\b|\bENEEDAUTH\b|\bauth login\b"
    r"|authentication (?:failed|required)|not (?:logged in|authenticated)|no password supplied|could not read username"
    r"|(?:locate|load|no|missing|invalid|bad) (?:credentials|api[ _]key)",
    re.IGNORECASE,
)
NO_CONNECTION = re.compile(r"resolve host|name resolution|network is unreachable|failed to connect", re.IGNORECASE)


def withheld_advice(command: str, output: str, passed: Sequence[str], *, network: bool) -> str:
    """It names only variables that the command or its output points to, so that the chat learns of no others."""
    withheld, ending = withheld_secrets(passed), output[-20_000:]
    words = set(re.findall(r"\w+", f"{command}\n{ending}"))
    names = [name for name in withheld if name in words]
    if not names and network and NO_CONNECTION.search(ending):
        names = [name for name in withheld if name.lower() in PROXIES]
    if not names and NOT_SIGNED_IN.search(ending):
        # `aws` wants AWS_SECRET_ACCESS_KEY, and `npm` wants NPM_TOKEN.
        lower = set(map(str.lower, words))
        names = [name for name in withheld if name.lower().partition("_")[0] in lower]
        if withheld and not names:
            return _advice("Secrets in Conductor's environment are", "one")
    if len(names) > 1:
        return _advice(f"{', '.join(sorted(names)[:MOST_NAMED])} may hold secrets, and so are", "them")
    return _advice(f"{names[0]} may hold a secret, and so is", "it") if names else ""


def _advice(subject: str, pronoun: str) -> str:
    return (
        f"{subject} kept from commands. If this one needs {pronoun}, ask the person to list {pronoun} under "
        '"Passed variables" on this workspace\'s page in the console.'
    )
