"""Any valid JSON Schema, of any draft, can be a tool's arguments."""

import json

import jsonschema
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from helpers import action, scripted
from surestep.protocols.arguments import WrongCallError, check_call
from surestep.protocols.literals import Arguments, WrittenCall
from surestep.schemas.tool_schema import for_grammar
from surestep.tools.wrapping import wrap
from surestep_tools.common.making import schema_tool

DRAFTS = [getattr(jsonschema, f"Draft{n}Validator") for n in (4, 6, 7, 201909, 202012)]
NAMES = st.sampled_from(["a", "b", "type", "items", "$ref", "名"])
KINDS = st.sampled_from(["string", "integer", "number", "boolean", "null", "array", "object"])
SCALARS = st.one_of(st.integers(-3, 3), st.sampled_from(["x", "茶", "7", 1.5, True]))
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(NAMES, v, max_size=2), max_leaves=4
)


def with_parts(part):
    several, named = (
        st.lists(part, min_size=1, max_size=2),
        st.dictionaries(NAMES, part, max_size=2),
    )
    keywords = {
        "type": KINDS | st.lists(KINDS, min_size=1, max_size=3, unique=True),
        "enum": st.lists(VALUES, min_size=1, max_size=3),
        "items": part | several,
        "required": st.lists(NAMES, min_size=1, max_size=2, unique=True),
        "exclusiveMinimum": st.booleans() | st.integers(-2, 2),
        "pattern": st.sampled_from(["^x", "[0-9]"]),
        "$ref": st.just("#/definitions/shared"),
        **dict.fromkeys(["const", "default"], VALUES),
        **dict.fromkeys(["minimum", "maxItems", "minLength"], st.integers(0, 2)),
        **dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], several),
        **dict.fromkeys(["properties", "patternProperties", "dependencies"], named),
        **dict.fromkeys(["not", "if", "then", "contains", "additionalProperties"], part),
    }
    chosen = st.lists(st.sampled_from(sorted(keywords)), max_size=3, unique=True)
    return chosen.flatmap(lambda keys: st.fixed_dictionaries({k: keywords[k] for k in keys}))


SCHEMAS = st.recursive(st.just({}) | st.booleans(), with_parts, max_leaves=6)


def tool_for(schema):
    return schema_tool("act", "Do it.", schema, lambda **args: args)


@settings(max_examples=300)
@given(st.sampled_from(DRAFTS), SCHEMAS, VALUES)
def test_a_schema_can_be_shown_and_lets_through_just_what_it_allows(draft, field, value):
    shared = {"anyOf": [{"type": "integer"}, {"items": {"$ref": "#/definitions/shared"}}]}
    schema = {"$schema": draft.ID_OF(draft.META_SCHEMA), "definitions": {"shared": shared}}
    schema |= {"type": "object", "properties": {"v": field}}
    assume(draft(draft.META_SCHEMA).is_valid(schema))
    tool = wrap(tool_for(schema), None).schema
    assert tool.line.startswith("act(")
    assert "#/definitions" not in json.dumps([tool.native, for_grammar(tool.parameters)])
    try:
        args = check_call(WrittenCall("act", Arguments(named={"v": value})), {"act": tool}).args
    except WrongCallError as error:
        # A field that the schema does not name is taken for the model's invention.
        assert "there is no field" in str(error) or not draft(schema).is_valid({"v": value})
    else:
        assert draft(schema).is_valid(args)


@pytest.mark.parametrize(
    ("field", "written", "taken"),
    [
        ({"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}, ["a", 1], ["a", 1]),
        ({"type": "array", "items": True}, [None, "q"], [None, "q"]),
        ({"$ref": "#/properties/first"}, "4", 4),
        ({"type": "integer", "description": None}, "4", 4),
        ({"type": "string", "pattern": r"^\p{Script=Han}+$"}, "北京", "北京"),
        ({"type": ["integer", "null"], "minimum": 0, "exclusiveMinimum": True}, "2", 2),
    ],
)
def test_forms_that_real_servers_send(field, written, taken):
    schema = {"type": "object", "properties": {"first": {"type": "integer"}, "v": field}}
    reply = scripted([tool_for(schema)], action("act", v=written), "Answer: ok").chat("Go")
    assert reply.calls[0].result == {"v": taken}
