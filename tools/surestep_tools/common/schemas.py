"""Checking arguments against a JSON Schema of any draft from 4 to 2020-12."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, Self

import regex
from jsonschema import Draft7Validator, Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from pydantic import BaseModel, ConfigDict
from referencing import Registry
from referencing.exceptions import Unresolvable


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    """Patterns are JavaScript's. One that cannot be run here is left for the tool to check."""
    ours = re.sub(r"\\u\{(\w{1,6})\}", lambda code: rf"\U{code[1]:0>8}", pattern)
    with suppress(regex.error, TimeoutError):
        if isinstance(value, str) and not regex.search(
            ours.replace("[^]", r"[\s\S]"), value, timeout=1
        ):
            yield ValidationError(f"{value!r} does not match {pattern!r}")


@cache
def _lenient(draft: Any) -> Any:
    """Many schemas name no draft, and use an older one's tuples or bounds."""

    def items(validator: Any, given: Any, *rest: Any) -> Any:
        reader = Draft7Validator if isinstance(given, list) else draft
        return reader.VALIDATORS["items"](validator, given, *rest)

    def bound(name: str) -> Any:
        check = draft.VALIDATORS[name]
        return lambda own, given, *rest: () if isinstance(given, bool) else check(own, given, *rest)

    bounds = draft.VALIDATORS.keys() & {"exclusiveMinimum", "exclusiveMaximum"}
    keywords = {"pattern": _pattern, "items": items} | {name: bound(name) for name in bounds}
    return validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def _check(schema: dict[str, Any], value: Any, nulls: bool) -> None:
    draft = _lenient(validators.validator_for(schema, Draft202012Validator))
    own = {key: part for key, part in schema.items() if key != "$schema"}
    # With an empty registry, a $ref to a URL is never fetched, and what it stands for is unchecked.
    with suppress(Unresolvable, re.error, RecursionError):
        errors = draft(own, registry=Registry()).iter_errors(value)
        # OpenAPI 3.0 says `nullable` beside a type, and not in it.
        if error := best_match(e for e in errors if not nulls or e.instance is not None):
            where = ".".join(map(str, error.absolute_path))
            raise ValueError(f'"{where}": {error.message}' if where else error.message)


def model_from_schema(
    schema: dict[str, Any], name: str = "Arguments", *, nulls: bool = False
) -> type[BaseModel]:
    """A class for objects that have only a JSON Schema. `nulls` allows null anywhere."""

    class Arguments(BaseModel):
        model_config = ConfigDict(extra="allow", defer_build=True)

        @classmethod
        def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
            return schema

        @classmethod
        def model_validate(cls, obj: Any, **kwargs: Any) -> Self:
            _check(schema, obj, nulls)
            return super().model_validate(obj)

    Arguments.__name__ = name
    return Arguments
