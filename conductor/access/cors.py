"""Lets extension pages call the REST API, so that the extension needs no permission for the server's host."""

from collections.abc import Awaitable, Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_vary_headers
from django.utils.decorators import async_only_middleware

Handler = Callable[[HttpRequest], Awaitable[HttpResponse]]


def is_extension(origin: str) -> bool:
    return origin.startswith(("moz-extension://", "chrome-extension://"))


@async_only_middleware
def extension_cors(get_response: Handler) -> Handler:
    async def middleware(request: HttpRequest) -> HttpResponse:
        origin = request.headers.get("Origin", "")
        if not (request.path.startswith("/api/") and is_extension(origin)):
            return await get_response(request)
        response = HttpResponse(status=204) if request.method == "OPTIONS" else await get_response(request)
        response["Access-Control-Allow-Origin"] = origin
        response["Access-Control-Allow-Headers"] = "Authorization, Content-Type"
        response["Access-Control-Allow-Methods"] = "GET, POST, PUT, PATCH, DELETE"
        response["Access-Control-Max-Age"] = "7200"
        patch_vary_headers(response, ["Origin"])
        return response

    return middleware
