"""Why a connection was not made: the code that the journal stores, and the words that the model reads."""

from enum import StrEnum
from http import HTTPStatus

from instructions.workspaces.destinations import Destination


class Reason(StrEnum):
    DENIED = "denied"
    UNANSWERED = "unanswered"
    PRIVATE = "private"
    TOO_MANY = "too_many"
    UNREACHABLE = "unreachable"


_TEXTS = {
    Reason.DENIED: "The person refused the connection to {host}.",
    Reason.UNANSWERED: "The person was asked about {host}, and had not answered when the wait ended.",
    Reason.PRIVATE: "{host} leads to a loopback, private or link-local address. The sandbox reaches one only if the "
    "person lists that address and port under the workspace's allowed hosts, in the console.",
    Reason.TOO_MANY: "This command has asked about too many hosts, so {host} was refused.",
    Reason.UNREACHABLE: "{host} is allowed, but could not be reached.",
}


class Refused(Exception):
    def __init__(self, destination: Destination, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{_TEXTS[reason].format(host=destination.entry)} {detail}".strip())
        self.reason = reason
        self.status = HTTPStatus.BAD_GATEWAY if reason == Reason.UNREACHABLE else HTTPStatus.FORBIDDEN
