"""From one text frame to its answer. It runs on a worker thread, since even parsing a frame can take a while."""

import json
import logging
from typing import Any

from django.db import OperationalError
from pydantic import ValidationError

from bridge.browsers import connections, sites
from bridge.browsers.connections import Connection
from bridge.deliveries.offering import Frame
from bridge.relay import frames, reports
from conductor import __version__
from conductor.db.fields import explain, storable
from conductor.errors import Invalid, Refusal, Unauthorized, storage_refusal

logger = logging.getLogger(__name__)

HELLO_CHARACTERS = 8192


class OtherProtocol(Refusal):
    def __init__(self, theirs: int) -> None:
        age, remedy = ("newer", "Upgrade the server") if theirs > frames.PROTOCOL else ("older", "Update the extension")
        super().__init__(
            "protocol_mismatch",
            f"The extension speaks protocol {theirs}, which is {age} than the server's {frames.PROTOCOL}. {remedy}.",
        )


def greet(text: str | None) -> tuple[Connection, Frame]:
    """Take the first frame. Raises OtherProtocol or Unauthorized for anything but a hello that we can serve."""
    try:
        data = _decode(text if text and len(text) <= HELLO_CHARACTERS else "")
        said = data if data.get("type") == "hello" else {}
        # Judged first, since another protocol's hello may have other fields.
        if (theirs := frames.Versioned.model_validate(said).protocol) != frames.PROTOCOL:
            raise OtherProtocol(theirs)
        hello = frames.Hello.model_validate(said)
    except (Invalid, ValidationError):
        raise Unauthorized("unauthorized", "The first frame must be hello.") from None
    welcome = {"protocol": frames.PROTOCOL, "version": __version__, "sites": sites.settings_for_browsers()}
    connection = connections.connect(
        hello.token, hello.client_id, hello.name or "", hello.version or "", frozenset(hello.features), hello.platforms
    )
    return connection, {"type": "hello_ack", **welcome, **_echo(data)}


def answer(connection: Connection, text: str | None) -> Frame | None:
    """Whatever is wrong with the frame becomes an `error`. Only a revoked token raises, as Unauthorized."""
    data: Frame = {}
    try:
        data = _decode(text)
        connections.check_still_paired(connection)
        reply = _handle(connection, data)
    except Unauthorized:
        raise
    except ValidationError as error:
        reply = error_frame(Invalid("invalid_frame", explain(error.errors())))
    except Refusal as refusal:
        reply = error_frame(refusal)
    except OperationalError as error:
        reply = error_frame(storage_refusal(error))
    except Exception:
        logger.exception("A frame failed")
        reply = error_frame(Refusal("internal", "Conductor hit a bug. Its log has the traceback."))
    return None if reply["type"] == "ok" and not _echo(data) else reply | _echo(data)


def error_frame(refusal: Refusal) -> Frame:
    return {"type": "error", "code": refusal.code, "message": refusal.message, "retry": refusal.retry}


def _handle(connection: Connection, data: Frame) -> Frame:
    match data.get("type"):
        case "browser.final_message":
            message = frames.FinalMessage.model_validate(data)
            duplicate = reports.relay_message(connection, message)
            return {"type": "ack", "assistant_message_id": message.assistant_message_id, "duplicate": duplicate}
        case "browser.delivery_receipt":
            receipt = frames.Receipt.model_validate(data)
            reports.relay_receipt(connection, receipt)
            return {"type": "receipt_ack", "delivery_id": receipt.delivery_id}
        case "browser.turn":
            reports.relay_turn(connection, frames.Turn.model_validate(data))
        case "browser.page":
            reports.relay_page(connection, frames.OpenPage.model_validate(data))
        case "browser.problem":
            reports.relay_trouble(connection, frames.Trouble.model_validate(data))
        case "ping":
            return {"type": "pong"}
        case "hello":
            raise Invalid("already_greeted", "This socket has already said hello.")
        case other:
            name = storable(other[:60]) if isinstance(other, str) else "without a type"
            raise Invalid("unknown_type", f"There is no frame {name}.")
    return {"type": "ok"}


def _decode(text: str | None) -> Frame:
    if text is None:
        raise Invalid("bad_frame", "Frames are JSON text, not binary.")
    try:
        data = json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        raise Invalid("bad_json", "The frame is not valid JSON.") from None
    if not isinstance(data, dict):
        raise Invalid("bad_frame", "A frame is a JSON object with a type.")
    return data


def _refuse_constant(name: str) -> Any:
    raise ValueError(name)


def _echo(data: Frame) -> Frame:
    return {"ref": data["ref"]} if isinstance(data.get("ref"), str | int) else {}
