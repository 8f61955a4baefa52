"""What every REST route shares: the API object with its error format, paging and waiting."""

import logging
from http import HTTPStatus
from typing import Annotated, Any

from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.decorators import async_only_middleware
from ninja import NinjaAPI, Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import Field

from conductor import __version__
from conductor.access.cors import Handler
from conductor.errors import Invalid, NotFound, Refusal, TooLarge, Unauthorized, storage_refusal
from conductor.fields import explain

logger = logging.getLogger(__name__)

Wait = Annotated[float, Field(ge=0, le=3600, description="Seconds to hold the request until the thing settles.")]


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, le=2**31)


def paged(view: Any) -> Any:
    return paginate(Paging)(view)


def refuse(refusal: Refusal) -> JsonResponse:
    response = JsonResponse({"code": refusal.code, "message": refusal.message}, status=refusal.status)
    if refusal.status == Unauthorized.status:
        response["WWW-Authenticate"] = "Bearer"
    return response


def _answer_error(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case Refusal():
            return refuse(error)
        case AuthenticationError():
            return refuse(Unauthorized("unauthorized", "Send `Authorization: Bearer TOKEN`, with a valid token."))
        case ValidationError():
            return refuse(Invalid("invalid", explain(error.errors)))
        case RequestDataTooBig() | HttpError(__cause__=RequestDataTooBig()):
            return refuse(TooLarge("too_large", "A request may be 32 MiB at most, and a message's text 4 MiB."))
        case HttpError():
            return refuse(Refusal("bad_json", "The body is not valid JSON."))
        case OperationalError():
            return refuse(storage_refusal(error))
    logger.error("A request failed", exc_info=error)
    return JsonResponse({"code": "internal", "message": "Conductor hit a bug. Its log has the traceback."}, status=500)


@async_only_middleware
def json_routing_errors(get_response: Handler) -> Handler:
    """A wrong route or method never reaches the API's own handlers, and Django would answer it in HTML."""

    async def middleware(request: HttpRequest) -> HttpResponse:
        response = await get_response(request)
        if not request.path.startswith("/api/") or isinstance(response, JsonResponse):
            return response
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            error = {"code": "wrong_method", "message": f"This route takes {response['Allow']}."}
            return JsonResponse(error, status=response.status_code, headers={"Allow": response["Allow"]})
        return refuse(NotFound("route")) if response.status_code == HTTPStatus.NOT_FOUND else response

    return middleware


def make_api() -> NinjaAPI:
    api = NinjaAPI(title="Conductor", version=__version__, urls_namespace="api")
    for kind in (Exception, HttpError, ValidationError, AuthenticationError):
        api.add_exception_handler(kind, _answer_error)
    return api
