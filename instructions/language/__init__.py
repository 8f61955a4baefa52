"""The instruction language: from a message's text to calls, or to the reasons why nothing may run."""

from instructions.language.calls import Call, Parsed, Problem, Signature, UnknownName
from instructions.language.dedupe_keys import instruction_key, instruction_key_source, message_key
from instructions.language.markdown import fence
from instructions.language.marks import clean_answer
from instructions.language.parsing import parse_message

__all__ = [
    "Call",
    "Parsed",
    "Problem",
    "Signature",
    "UnknownName",
    "clean_answer",
    "fence",
    "instruction_key",
    "instruction_key_source",
    "message_key",
    "parse_message",
]
