"""What kind of value a parameter holds: a record's id, or an amount."""

import re
from typing import Any

from surestep.evidence.values import values_in
from surestep.protocols.tool_schema import Schema, ToolSchema
from surestep.text.formatting import as_text

# How programmers name a parameter that picks out a record, whatever language the user writes.
_NAMES_A_RECORD = re.compile(
    r"(?i:(?:^|[_-])(?:ids?|uuid|ref|sku|no|nr|number))$|[a-z](?:Ids?|ID|Ref|No|Number)$"
)


def is_id(name: str, value: Any) -> bool:
    text = as_text(value)
    whole = (v.kind == "identifier" and v.end - v.start == len(text) for v in values_in(text))
    return bool(_NAMES_A_RECORD.search(name)) or any(whole)


def needs_id(tool: ToolSchema) -> bool:
    return any(is_id(name, "") for name in tool.required)


def takes_a_number(field: Schema) -> bool:
    return any(form.get("type") in ("integer", "number") for form in field.get("anyOf", [field]))


def needs_amount(tool: ToolSchema) -> bool:
    return any(takes_a_number(tool.properties[n]) and not is_id(n, "") for n in tool.required)


def is_one_by_default(field: Schema) -> bool:
    return takes_a_number(field) and field.get("default") == 1
