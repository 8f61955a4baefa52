"""The instruction language: from a message's text to calls, or to the reasons why nothing may run."""

from instructions.language.keys import instruction_key, instruction_key_source, message_key
from instructions.language.markdown import fence
from instructions.language.parsing import parse_message
from instructions.language.values import Call, Catalogue, Parsed, Problem, Signature, UnknownName

__all__ = [
    "Call",
    "Catalogue",
    "Parsed",
    "Problem",
    "Signature",
    "UnknownName",
    "fence",
    "instruction_key",
    "instruction_key_source",
    "message_key",
    "parse_message",
]
