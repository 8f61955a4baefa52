"""A site's definition: data and never code, whether it is shipped, added by the person or repaired by an operator."""

import json
import re
import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from bridge.browsers.definition_parts import DefinitionPart, Pattern, Word
from bridge.browsers.readings import Reading
from bridge.browsers.selectors import Control, is_selector, not_a_selector
from conductor.errors import Invalid

MOST_CHARACTERS = 64_000
LEAST_BUDGET, MOST_BUDGET = 2000, 100_000

_ORIGIN = re.compile(r"(https?)://(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::([1-9][0-9]{0,4}))?")


def _origin(origin: str) -> str:
    found = _ORIGIN.fullmatch(origin)
    if not found or found.groups() in (("http", "80"), ("https", "443")) or int(found[2] or 0) > 65535:
        raise ValueError(f"{origin!r} is not an origin as a browser writes it, such as https://chat.example.com")
    return origin


def _platform(name: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_-]{0,39}", name):
        raise ValueError("use up to 40 lower-case letters, digits, - and _, starting with a letter")
    return name


def _label(label: str) -> str:
    """Spelt in one way, so that a space or a look-alike form cannot pass one site's label off as another's."""
    label = unicodedata.normalize("NFKC", label).strip()
    if not (0 < len(label) <= 60 and label.isprintable()):
        raise ValueError("use 1 to 60 characters on one line, none of them invisible")
    return label


def _address(path: str) -> str:
    if not re.fullmatch(r"/[^\s\\]{0,500}", path):
        raise ValueError(f"{path!r} is not an address on the site. Start it with /")
    return path


def _selector(text: str) -> str:
    if not is_selector(text):
        raise ValueError(not_a_selector(text).removesuffix("."))
    return text


Origin = Annotated[str, Field(max_length=200), AfterValidator(_origin)]
Address = Annotated[str, AfterValidator(_address)]
Attribute = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,99}$")]
Selector = Annotated[str, Field(min_length=1, max_length=1000), AfterValidator(_selector)]


class Evidence(DefinitionPart):
    level: Literal["recorded", "described", "added"] = "added"
    note: str = Field("", max_length=500)


class Addresses(DefinitionPart):
    new_chat: Address = "/"
    new_chat_with_model: Address | None = None
    chat: Address | None = None
    chat_pattern: Pattern | None = None
    ids_in_traffic: bool = True
    id_prefix: str = Field("", max_length=20)
    start_pattern: Pattern | None = None
    login_pattern: Pattern | None = None

    @model_validator(mode="after")
    def _hold_their_values(self) -> Self:
        if self.chat and "{id}" not in self.chat:
            raise ValueError("`chat` needs {id} where the chat's id goes")
        if self.new_chat_with_model and "{model}" not in self.new_chat_with_model:
            raise ValueError("`new_chat_with_model` needs {model} where the model's name goes")
        if self.chat_pattern and re.compile(self.chat_pattern).groups != 1:
            raise ValueError("`chat_pattern` needs exactly one group, around the chat's id")
        return self


class LiteralText(DefinitionPart):
    editor: Selector
    attribute: Attribute


class Definition(DefinitionPart):
    format: Literal[1]
    platform: Annotated[str, AfterValidator(_platform)]
    label: Annotated[str, AfterValidator(_label)]
    origins: list[Origin] = Field(min_length=1, max_length=5)
    evidence: Evidence = Evidence()
    budget_characters: int | None = Field(None, ge=LEAST_BUDGET, le=MOST_BUDGET)
    addresses: Addresses = Addresses()
    selectors: dict[Control, Annotated[list[Selector], Field(max_length=20)]] = Field(default_factory=dict)
    message_id_attributes: list[Attribute] = Field([], max_length=5)
    site_titles: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field([], max_length=10)
    literal_text: LiteralText | None = None
    reading: Reading = Reading()
    # These three count only in a site's folder.
    on_at_install: bool = False
    position: int | None = None
    coded_transports: list[Word] = Field([], max_length=10)

    def as_data(self) -> dict[str, Any]:
        """As it is stored, exported and sent to browsers: with what was written, and no default filled in."""
        return self.model_dump(mode="json", exclude_unset=True)


def parse(data: Any) -> Definition:
    """Check a definition that has been read from JSON."""
    if not isinstance(data, dict):
        raise Invalid("invalid_definition", "A site's definition is a JSON object.")
    if len(json.dumps(data)) > MOST_CHARACTERS:
        raise Invalid("invalid_definition", f"A site's definition holds at most {MOST_CHARACTERS:,} characters.")
    if re.search(r"(?<!\\)(?:\\\\)*\\u0000", json.dumps(data)):
        raise Invalid("invalid_definition", "A site's definition cannot hold the character NUL.")
    try:
        return Definition.model_validate(data)
    except ValidationError as error:
        problems = (
            f"{'.'.join(str(step) for step in one['loc'] if step != '[key]')}: "
            f"{one['msg'].removeprefix('Value error, ')}."
            for one in error.errors()[:5]
        )
        raise Invalid("invalid_definition", " ".join(problems)) from None
