"""Answering a refresh that comes again.

When a chat's access token expires, each of its calls under way may send the same refresh token. They all get the
newest pair of tokens, so a grant never has two, and a thief who shares them is still caught at a later refresh.
The toolkit's own grace period needs tokens stored in the clear. These are in memory alone.
"""

import json
from datetime import timedelta

from django.http import HttpResponse, JsonResponse
from django.utils import timezone
from oauth2_provider.models import RefreshToken

from bridge.connector.oauth.starting import ACCESS_SECONDS
from bridge.connector.oauth.toolkit import digest

# Another server's report has Claude's repeats arriving up to 76 s late.
REPEAT_SECONDS = 120

_newest: dict[tuple[int, str], dict[str, object]] = {}
"""By the holder, and the digest of all that the client authenticated with."""


def remember(replaced: RefreshToken, client: str, answer: HttpResponse) -> None:
    _newest[replaced.user_id, digest(client)] = json.loads(answer.content)


def answer_again(stored: RefreshToken, client: str) -> HttpResponse | None:
    """Return None unless the token has just been replaced, and this process has the pair that is in force."""
    if not stored.revoked or timezone.now() - stored.revoked > timedelta(seconds=REPEAT_SECONDS):
        return None
    newest = _newest.get((stored.user_id, digest(client)))
    in_force = RefreshToken.objects.filter(revoked=None)
    if not newest or not in_force.filter(token_checksum=digest(str(newest["refresh_token"]))).exists():
        return None
    return JsonResponse(newest | {"expires_in": ACCESS_SECONDS - REPEAT_SECONDS})
