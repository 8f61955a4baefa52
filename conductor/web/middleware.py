"""Conductor's own middleware: the request log, CORS for the extension, and routing errors."""

import logging
import time
from collections.abc import Awaitable, Callable
from http import HTTPMethod, HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.cache import patch_vary_headers
from django.utils.decorators import async_only_middleware

from conductor.errors import NotFound
from conductor.web import error_pages
from conductor.web.rest import refuse

logger = logging.getLogger("conductor.http")

Handler = Callable[[HttpRequest], Awaitable[HttpResponse]]


@async_only_middleware
def log_requests(get_response: Handler) -> Handler:
    """Log requests that change something or fail. The console's and the popup's polling would drown the rest."""

    async def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = await get_response(request)
        if request.method not in ("GET", "HEAD", "OPTIONS") or response.status_code >= HTTPStatus.BAD_REQUEST:
            method = request.method if request.method in HTTPMethod.__members__ else "OTHER"
            # Log the route's pattern, since the actual path may hold ids and sign-in codes.
            route = f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"
            milliseconds = (time.monotonic() - started) * 1000
            logger.info("%s %s %s %d %.0f ms", _host(request), method, route, response.status_code, milliseconds)
        return response

    return middleware


def _host(request: HttpRequest) -> str:
    try:
        return request.get_host()
    except DisallowedHost:
        return "(another host)"


def is_extension(origin: str) -> bool:
    return origin.startswith(("moz-extension://", "chrome-extension://"))


@async_only_middleware
def extension_cors(get_response: Handler) -> Handler:
    """Let extension pages call the REST API, so that the extension needs no permission for the server's host."""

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


@async_only_middleware
def routing_errors(get_response: Handler) -> Handler:
    """Answer a wrong method, and in the API a wrong route too. Neither reaches an error handler."""

    async def middleware(request: HttpRequest) -> HttpResponse:
        response = await get_response(request)
        if isinstance(response, JsonResponse):
            return response
        if not request.path.startswith("/api/"):
            is_wrong_method = response.status_code == HTTPStatus.METHOD_NOT_ALLOWED
            return error_pages.wrong_method(response["Allow"]) if is_wrong_method else response
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            error = {"code": "wrong_method", "message": f"This route takes {response['Allow']}."}
            return JsonResponse(error, status=response.status_code, headers={"Allow": response["Allow"]})
        return refuse(NotFound("route")) if response.status_code == HTTPStatus.NOT_FOUND else response

    return middleware
