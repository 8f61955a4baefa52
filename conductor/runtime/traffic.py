"""A log line for each request that changed something or went wrong."""

import logging
import time
from http import HTTPMethod, HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import async_only_middleware

from conductor.access.cors import Handler

logger = logging.getLogger("conductor.http")

# The console and the popup look every few seconds, which would push everything else out of the log.
LOOKING = (HTTPMethod.GET, HTTPMethod.HEAD, HTTPMethod.OPTIONS)


@async_only_middleware
def log_requests(get_response: Handler) -> Handler:
    async def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = await get_response(request)
        if request.method not in LOOKING or response.status_code >= HTTPStatus.BAD_REQUEST:
            method = request.method if request.method in HTTPMethod.__members__ else "OTHER"
            # The route as it is declared: the path that was asked for holds ids and codes.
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
