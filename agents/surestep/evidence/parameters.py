"""What kind of value a parameter holds: a record's id, an amount, or the model's own words."""

import re
from typing import Any

from surestep.evidence.values import kind_of
from surestep.protocols.tool_schema import Schema, ToolSchema
from surestep.text.formatting import as_text

# How programmers name a parameter that picks out a record, whatever language the user writes.
_NAMES_A_RECORD = re.compile(
    r"(?i:(?:^|[_-])(?:ids?|uuid|ref|sku|no|nr|number))$|[a-z](?:Ids?|ID|Ref|No|Number)$"
)
_IN_PARTS = re.compile(r"(?!(?:19|20)\d\d-)\d+(-\d+)+")  # As a flat's number is, and not a month.
# And one that the model is meant to put in its own words.
_COMPOSED = re.compile(
    r"(?i)(^q|query|sql|keywords?|terms?|pattern|expression|prompt|command|url)$"
)
_FREE_TEXT = re.compile(r"(?i)text|body|message|msg|content|note|title|comment|task|description")
_ADDRESS = re.compile(r"(?i)(?!send|notify|.*_or_).*email(_address)?")
_ADDRESS_IN_ANY_SCRIPT = re.compile(r"[\w.]+@[\w-]+\.[\w.-]+")


def filled_in(args: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in args.items() if value is not None}


def is_composed(name: str) -> bool:
    return bool(_COMPOSED.search(name))


def is_searched_for(name: str) -> bool:
    return is_composed(name) or name in ("name", "text", "title")


def is_free_text(name: str) -> bool:
    return bool(_FREE_TEXT.search(name))


def carries_words(tool: ToolSchema) -> bool:
    """Whether it passes on a text, which may be about anything."""
    return any(map(is_free_text, tool.properties))


def is_id(name: str, value: Any) -> bool:
    if _NAMES_A_RECORD.search(name) or is_no_address(name, value):
        return True
    kind = kind_of(text := as_text(value))
    if kind:
        return kind == "identifier"
    return bool(_IN_PARTS.fullmatch(text) or _ADDRESS_IN_ANY_SCRIPT.fullmatch(text))


def is_no_address(name: str, value: Any) -> bool:
    """Whether it stands where an email address belongs, as a person's name often does."""
    is_text = isinstance(value, str) and value != ""
    return is_text and "@" not in value and bool(_ADDRESS.fullmatch(name))


def shape_of(text: str) -> str:
    return re.sub("[A-Za-z]+", "A", re.sub(r"\d", "9", text))


def needs_id(tool: ToolSchema) -> bool:
    return any(is_id(name, "") for name in tool.required)


def takes_a_number(field: Schema) -> bool:
    return any(form.get("type") in ("integer", "number") for form in field.get("anyOf", [field]))


def options_of(field: Schema) -> list[Any]:
    return [option for form in field.get("anyOf", [field]) for option in form.get("enum", ())]


def needs_amount(tool: ToolSchema) -> bool:
    return any(takes_a_number(tool.properties[n]) and not is_id(n, "") for n in tool.required)


def is_one_by_default(field: Schema) -> bool:
    return takes_a_number(field) and field.get("default") == 1
