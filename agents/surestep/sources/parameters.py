"""What kind of value a parameter holds: a record's id, an option, or the model's own words."""

import re
from collections.abc import Iterator
from typing import Any

from surestep.schemas.tool_schema import Schema, ToolSchema
from surestep.sources.values import kind_of
from surestep.text.formatting import as_text

# How programmers name parameters, whatever language the user writes.
_NAMES_A_RECORD = re.compile(
    r"(?i:(?:^|[_-])(?:ids?|uuid|ref|sku|no|nr|number))$|[a-z](?:Ids?|ID|Ref|No|Number)$"
)
_FREE_TEXT = re.compile(
    r"(?i)text|body|message|msg|content|note|title|subject|comment|task|description|summary|reason"
    r"|memo|^code$|(?:^q|query|sql|pattern|expression|prompt|command)$"
)
_TEXT_OR_RECORD = re.compile(r"(?i)(?:code|task|note|message|msg|comment)s?$")
IS_RUN = re.compile(r"(?i)^code$|sql|query|command|cmd|script")
IS_PROSE = re.compile(r"(?i)body|memo(?!r)|note|comment|remark|备注")
_WORDS_IN_A_NAME = 6


def names_a_record(name: str) -> bool:
    return bool(_NAMES_A_RECORD.search(name))


def is_free_text(name: str, value: Any) -> bool:
    if not isinstance(value, str) or names_a_record(name):
        return False
    is_long = "\n" in value or len(value.split()) > _WORDS_IN_A_NAME
    is_an_address = kind_of(value) == "url" or (kind_of(value) and "@" in value)
    is_a_record = _TEXT_OR_RECORD.search(name) and is_id(name, value)
    return is_long or (bool(_FREE_TEXT.search(name)) and not (is_an_address or is_a_record))


def is_id(name: str, value: Any) -> bool:
    return names_a_record(name) or kind_of(as_text(value)) in ("identifier", "url")


def needs_id(tool: ToolSchema) -> bool:
    return any(map(names_a_record, tool.required))


def options_of(field: Schema) -> list[Any]:
    forms = field.get("anyOf", [field])
    flags = [True, False] * any(form.get("type") == "boolean" for form in forms)
    return [*(option for form in forms for option in form.get("enum", ())), *flags]


def given(name: str, value: Any, field: Schema) -> Iterator[tuple[str, Any, Schema]]:
    """Each single value in an argument, with its own name and schema. A default is none."""
    if value is None or ("default" in field and value == field["default"]):
        return
    if isinstance(value, dict) and value:
        for key, item in value.items():
            if "properties" not in field and is_id("", key):
                yield name, key, {}
            yield from given(key, item, field.get("properties", {}).get(key, {}))
    elif isinstance(value, list) and value:
        for item in value:
            yield from given(name, item, field.get("items", {}))
    else:
        yield name, value, field
