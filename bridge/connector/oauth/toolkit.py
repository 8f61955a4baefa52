"""What django-oauth-toolkit is given in place of its defaults, and the way to its server."""

import secrets
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.http import JsonResponse
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauth2_provider.oauth2_validators import OAuth2Validator

from bridge.connector.addresses import PublicAddress, Redirects
from bridge.connector.allowances import WINDOW_SECONDS

# These exist only in the listener's settings.
ADDRESS: PublicAddress = getattr(settings, "CONNECTOR_ADDRESS")  # noqa: B009
REDIRECTS: Redirects = getattr(settings, "CONNECTOR_REDIRECTS")  # noqa: B009


class SecretHasher(PBKDF2PasswordHasher):
    """A client's secret is 128 random characters, so a slow hash would only let a stranger keep the processor busy."""

    iterations = 1


class Validator(OAuth2Validator):
    def save_authorization_code(self, client_id: str, code: dict[str, str], request: Any) -> None:
        """The toolkit hashes tokens, but not codes. The token endpoint looks a code up by this digest."""
        super().save_authorization_code(client_id, code | {"code": digest(code["code"])}, request)

    def validate_redirect_uri(self, client_id: str, redirect_uri: str, request: Any) -> bool:
        """The list may have shrunk since the client registered."""
        return REDIRECTS.allows(redirect_uri) and super().validate_redirect_uri(client_id, redirect_uri, request)


def oauth_server() -> Any:
    """Its requests take any parameter for an attribute, `user` and `scopes` too, so pass on only the expected ones."""
    return get_oauthlib_core().server


def new_token(request: object) -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def refusal(error: str, description: str, status: int = 400) -> JsonResponse:
    headers = {"Retry-After": str(WINDOW_SECONDS)} if status == 429 else {}
    return JsonResponse({"error": error, "error_description": description}, status=status, headers=headers)
