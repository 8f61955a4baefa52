"""What every REST route shares: the API object with its error format, paging and waiting."""

import logging
from typing import Annotated, Any

from django.core.exceptions import RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI, Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import Field

from conductor import __version__
from conductor.db.fields import explain
from conductor.errors import Invalid, Refusal, TooLarge, Unauthorized, storage_refusal

logger = logging.getLogger(__name__)

Wait = Annotated[float, Field(ge=0, le=3600, description="Seconds to hold the request until the thing settles.")]


class Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, le=2**31)


paged = paginate(Paging)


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


def make_api() -> NinjaAPI:
    api = NinjaAPI(title="Conductor", version=__version__, urls_namespace="api")
    for kind in (Exception, HttpError, ValidationError, AuthenticationError):
        api.add_exception_handler(kind, _answer_error)
    return api
