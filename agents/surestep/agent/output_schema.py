"""The class of a typed answer, from a JSON Schema."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from pydantic import BaseModel

from surestep.errors import UsageError
from surestep.text.formatting import one_line
from surestep_tools.common.schemas import model_from_schema


def output_class(schema: Any) -> type[BaseModel]:
    example = '{"type": "object", "properties": {"total": {"type": "number"}}}'
    described = isinstance(schema, dict) and schema.keys() & {"type", "properties", "$ref"}
    if not described or schema.get("type", "object") != "object":
        raise UsageError(f"that is not the JSON Schema of an object. Give one such as {example}.")
    try:
        draft: Any = validators.validator_for(schema, Draft202012Validator)
        draft.check_schema(schema, format_checker=None)
    except (SchemaError, RecursionError) as error:
        cause = one_line(getattr(error, "message", "it is nested too deep"))
        raise UsageError(f"the schema is not valid JSON Schema: {cause}. Fix that.") from None
    return model_from_schema(schema, one_line(str(schema.get("title") or "answer"), 40))
