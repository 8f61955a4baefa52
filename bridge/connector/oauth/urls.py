"""Every route of the sign-in. None of the toolkit's other views is among them."""

from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from oauth2_provider.views import OAuthProtectedResourceMetadataView, OAuthServerMetadataView

from bridge.connector.addresses import METADATA_PATH
from bridge.connector.gate import NOT_FOUND
from bridge.connector.oauth import registration, sign_in, tokens
from bridge.connector.oauth.toolkit import refusal


class ResourceMetadataView(OAuthProtectedResourceMetadataView):
    def get_scopes_supported(self) -> list[str]:
        """Without `offline_access`, which is the authorization server's to offer."""
        return ["tools"]


# The toolkit's metadata lists the endpoints that it finds under these names.
_endpoints = [
    path("register", registration.register, name="dcr-register"),
    path("authorize", sign_in.authorize, name="authorize"),
    path("token", tokens.issue, name="token"),
    path("revoke", tokens.revoke, name="revoke-token"),
]
urlpatterns = [
    path(METADATA_PATH.removeprefix("/"), ResourceMetadataView.as_view()),
    path(".well-known/oauth-protected-resource", ResourceMetadataView.as_view()),
    path(".well-known/oauth-authorization-server", OAuthServerMetadataView.as_view()),
    path("", include((_endpoints, "oauth2_provider"))),
    re_path(r"^sign-in/(?P<key>[0-9a-f]{32})\Z", sign_in.show),
    re_path(r"^sign-in/(?P<key>[0-9a-f]{32})/state\Z", sign_in.poll),
]


def handler400(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal("invalid_request", "The request cannot be read.")


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal("not_found", NOT_FOUND, 404)


def handler500(request: HttpRequest) -> HttpResponse:
    return refusal("server_error", "The connector hit a bug. Its terminal says where.", 500)
