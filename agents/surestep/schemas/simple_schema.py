"""Any JSON Schema, from draft 4 to 2020-12, in the few keywords that prompts are made from.

Arguments are validated against the original, so this may allow more than it does, and never less.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_DEEPEST = 5
_MOST_PARTS = 150
_LONGEST_CHAIN = 12
_KEPT = (
    *("type", "description", "enum", "default", "format", "pattern", "multipleOf", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)


class _TooLargeError(Exception):
    pass


def simplify(schema: Any) -> Schema:
    """With references inlined and `X or null` as X. A large one's deep parts are left open."""
    for depth in range(_DEEPEST, 1, -1):
        with suppress(_TooLargeError):
            return _Simplifier(schema, _MOST_PARTS).simple(schema, depth)
    return _Simplifier(schema, None).simple(schema, 1)


def _nodes(root: Any) -> Iterator[Schema]:
    waiting, seen = [root], set()
    while waiting:
        if isinstance(node := waiting.pop(), dict | list) and id(node) not in seen:
            seen.add(id(node))
            waiting += node.values() if isinstance(node, dict) else node
            yield from [node] if isinstance(node, dict) else ()


class _Simplifier:
    def __init__(self, root: Any, parts: int | None) -> None:
        self._root, self._parts = root, parts

    def _target(self, reference: str) -> Any:
        address, _, fragment = reference.partition("#")
        node = self._root
        if address:
            named = (n for n in _nodes(node) if str(n.get("$id", n.get("id"))).endswith(address))
            node = next(named, {})
        if fragment and not fragment.startswith("/"):
            keys = ("$anchor", "$dynamicAnchor", "$id", "id")
            named = (n for n in _nodes(node) for k in keys if str(n.get(k)).lstrip("#") == fragment)
            return next(named, {})
        for part in unquote(fragment).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            node = {str(at): item for at, item in enumerate(node)} if type(node) is list else node
            node = node.get(key) if isinstance(node, dict) else None
        return node

    def simple(self, schema: Any, depth: int, through: tuple[int, ...] = ()) -> Schema:
        """`through` holds the schemas that this one is a part of, for the same value."""
        if not isinstance(schema, dict) or id(schema) in through or len(through) > _LONGEST_CHAIN:
            return {}
        through = (*through, id(schema))
        found = self._own(schema, depth)
        references = (schema.get(key) for key in ("$ref", "$dynamicRef", "$recursiveRef"))
        targets = [self._target(each) for each in references if isinstance(each, str)]
        for part in (*targets, *schema.get("allOf", ())):
            found = _merged(self.simple(part, depth, through), found)
        dependent = {**schema.get("dependencies", {}), **schema.get("dependentSchemas", {})}
        for part in (*map(schema.get, ("if", "then", "else")), *dependent.values()):
            found = _with_fields_of([self.simple(part, depth, through)], found)
        kinds = schema.get("type") if isinstance(schema.get("type"), list) else []
        options = [
            self.simple(o, depth, through) for o in schema.get("anyOf", ()) if o is not False
        ]
        options += [
            self.simple(o, depth, through) for o in schema.get("oneOf", ()) if o is not False
        ]
        found = _one_of([{"type": kind} for kind in kinds or ()], found)
        return _one_of(options, found, flat=through[0] == id(self._root))

    def _own(self, schema: Schema, depth: int) -> Schema:
        found = {key: schema[key] for key in _KEPT if key in schema}
        found |= {"enum": [schema["const"]]} if "const" in schema else {}
        for key in ("type", "description"):
            if not isinstance(found.get(key), str):
                found.pop(key, None)
        for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if isinstance(found.get(flag), bool) and found.pop(flag) and bound in found:  # Draft 4.
                found[flag] = found.pop(bound)
        if not depth:
            return found | ({"items": {}} if found.get("type") == "array" else {})
        required = schema.get("required") if isinstance(schema.get("required"), list) else None
        if "properties" in schema or required:
            given = schema.get("properties", {})
            given = {**given, **{name: {} for name in required or () if name not in given}}
            allowed = ((name, field) for name, field in given.items() if field is not False)
            found["properties"] = {name: self._part(field, depth) for name, field in allowed}
            found |= {"required": required} if required else {}
            for name in (name for name in required or () if _allows_null(given[name])):
                found["properties"][name] |= {"nullable": True}
        others = schema.get("additionalProperties", schema.get("unevaluatedProperties"))
        if schema.get("patternProperties") or (others is None and "propertyNames" in schema):
            others = True
        if others is not None:
            found["additionalProperties"] = self._part(others, depth) or others is not False
        if "items" in schema or "prefixItems" in schema:
            found |= self._items(schema, depth)
        return found

    def _items(self, schema: Schema, depth: int) -> Schema:
        items = schema.get("items")
        places = items if isinstance(items, list) else schema.get("prefixItems")
        if not places:
            return {"items": self._part(items, depth)}
        # Some providers know no tuples, and want `items` whatever else there is.
        return {"items": {}, "prefixItems": [self._part(place, depth) for place in places]}

    def _part(self, schema: Any, depth: int) -> Schema:
        if self._parts is not None and isinstance(schema, dict):
            self._parts -= 1
            if self._parts < 0:
                raise _TooLargeError
        return self.simple(schema, depth - 1, (0,))


def _allows_null(field: Any) -> bool:
    forms = [field, *field.get("anyOf", ())] if isinstance(field, dict) else []
    return any("null" in (form.get("type") or ()) for form in forms if isinstance(form, dict))


def _merged(base: Schema, over: Schema) -> Schema:
    merged = base | over
    if "properties" in base and "properties" in over:
        first, second = base["properties"], over["properties"]
        names = first | second
        merged["properties"] = {n: _merged(first.get(n, {}), second.get(n, {})) for n in names}
    if "required" in merged:
        merged["required"] = [
            *dict.fromkeys([*base.get("required", ()), *over.get("required", ())])
        ]
    return merged


def _with_fields_of(shapes: list[Schema], found: Schema) -> Schema:
    """With the fields that only some values have, as optional ones."""
    own = found.get("properties", {})
    fields: dict[str, list[Schema]] = {}
    for shape in shapes:
        for name, field in shape.get("properties", {}).items():
            if name not in own and field not in fields.setdefault(name, []):
                fields[name].append(field)
    added = {name: _one_of(forms, {}) for name, forms in fields.items()}
    open_ended = any(shape.get("additionalProperties") for shape in shapes)
    found = found | {"additionalProperties": True} if open_ended else found
    return found | {"properties": own | added} if added else found


def _one_of(options: list[Schema], found: Schema, *, flat: bool = False) -> Schema:
    """With `flat`, objects of several shapes become one, since a call has one list of arguments."""
    options = [each for option in options for each in option.get("anyOf", [option])]
    if found.get("default") is not None and {"type": "null"} in options:
        found = found | {"nullable": True}
    options = [option for option in options if option.get("type") != "null"]
    if options and all(option.keys() == {"type"} for option in options):
        numbers = {option["type"] for option in options} == {"integer", "number"}
        options = [{"type": "number"}] if numbers else options
    if len(options) == 1:
        return _merged(options[0], found)
    if flat or "properties" in found:
        return _with_fields_of(options, found)
    if not options or "type" in found or {} in options:
        return found
    return {"anyOf": options, **found}
