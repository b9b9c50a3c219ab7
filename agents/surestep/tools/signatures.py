"""From a Python function to the pydantic model of its arguments.

LlamaIndex's own version drops constraints given with `Annotated`, and cannot resolve the string
annotations that `from __future__ import annotations` makes.
"""

import collections.abc
import datetime
import decimal
import functools
import inspect
import pathlib
import typing
import uuid
from collections.abc import Callable, Collection, Mapping
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import docstring_parser
from llama_index.core.workflow import Context
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo

from surestep.errors import UsageError
from surestep.text.formatting import suggest

Function = Callable[..., Any]

_MODULES = (typing, collections.abc, datetime, decimal, pathlib, uuid)
_USUAL = {name: getattr(m, name) for m in _MODULES for name in dir(m)} | {"Context": Context}


class _Absent(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls

    def __getitem__(cls, _: object) -> Any:
        return cls


class _Unknown(metaclass=_Absent):
    """Stands for a type that cannot be found. A result may have it, and a parameter may not."""


def underlying(function: Function) -> Any:
    """The function that holds the annotations and docstring, behind partials and decorators."""
    while isinstance(function, functools.partial):
        function = function.func
    return inspect.unwrap(function)


def name_of(function: Function) -> str:
    inner = underlying(function)
    return str(getattr(function, "__name__", getattr(inner, "__name__", type(inner).__name__)))


def split_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The description, and what the docstring says of each parameter."""
    parsed = docstring_parser.parse(text)
    notes = {param.arg_name: param.description for param in parsed.params if param.description}
    return (parsed.description or "").strip(), notes


def _body(function: Function) -> Any:
    inner = underlying(function)
    return inner if inspect.isroutine(inner) or inspect.isclass(inner) else type(inner).__call__


def docstring_of(function: Function) -> str:
    """An object that is called may be described on its `__call__`, on its class or on both."""
    inner, body = underlying(function), _body(function)
    on_call = inspect.getdoc(body) if body is not inner and body.__doc__ else None
    return "\n\n".join(filter(None, [inspect.getdoc(inner), on_call]))


def _hints(function: Function) -> dict[str, Any]:
    """A name that is imported only for a type checker is sought among the usual ones."""
    names: dict[str, Any] = {}
    while True:
        try:
            return get_type_hints(_body(function), localns=names or None, include_extras=True)
        except NameError as error:
            if not error.name or error.name in names:
                raise
            names[error.name] = _USUAL.get(error.name, _Unknown)


def context_parameter(function: Function) -> str | None:
    """The parameter that takes the workflow's `Context`, which the model does not fill in."""
    hints = _hints(function).items()
    return next((name for name, hint in hints if name != "return" and _context_in(hint)), None)


def _context_in(hint: Any) -> Any:
    """The `Context` of a hint such as `Context[State] | None`."""
    if get_origin(hint) in (Union, UnionType, Annotated):
        return next(filter(None, map(_context_in, get_args(hint))), None)
    return hint if (get_origin(hint) or hint) is Context else None


def state_class(function: Function) -> type[BaseModel] | None:
    """The `State` of a parameter that is a `Context[State]`."""
    parameter = context_parameter(function)
    named = get_args(_context_in(_hints(function)[parameter])) if parameter else ()
    return next((k for k in named if inspect.isclass(k) and issubclass(k, BaseModel)), None)


def arguments_model(function: Function, leave_out: Collection[str] = ()) -> type[BaseModel]:
    hints = _hints(function)
    notes = split_docstring(docstring_of(function))[1]
    hidden = {*leave_out, *getattr(function, "keywords", ()), context_parameter(function)}
    parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        name = parameter.name
        if name in hidden or parameter.kind is parameter.VAR_KEYWORD:
            continue
        hint, default = hints.get(name, Any), parameter.default
        if _Unknown.__name__ in repr(hint):
            raise NameError(f"the type of {name} is not there when the program runs")
        if hint is Any and type(default) in (bool, int, float, str):
            hint = int | float if type(default) is int else type(default)
        extras = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
        note = next((extra for extra in extras if isinstance(extra, str)), notes.get(name))
        if default is None:
            hint = hint | None
        if parameter.kind is parameter.VAR_POSITIONAL:
            hint, default = list[hint], []  # type: ignore[valid-type]
        described = any(isinstance(f, FieldInfo) and f.description for f in (*extras, default))
        # Aliases, because names such as `schema` or `_id` cannot be pydantic fields.
        field = Field(alias=name) if described or not note else Field(alias=name, description=note)
        fields[f"surestep_parameter_{index}"] = (
            Annotated[hint, field],
            ... if default is parameter.empty else default,
        )
    open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters)
    config = ConfigDict(extra="allow" if open_ended else "ignore")
    return create_model("Arguments", __config__=config, **fields)


def checked_options(
    factory: Function, options: Mapping[str, Any], title: str, *, strict: bool
) -> dict[str, Any]:
    """Options for something that makes tools. With `strict`, their types are checked too."""
    parameters = inspect.signature(factory).parameters
    named = {n: p for n, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    for name, value in options.items():
        if name not in named and len(named) == len(parameters):
            raise UsageError(f'{title} has no option "{name}". {suggest(name, named)}')
        if strict:
            config = ConfigDict(arbitrary_types_allowed=True)
            try:
                hint = get_type_hints(factory)[name]
                TypeAdapter(hint, config=config).validate_python(value, strict=True)
            except ValidationError as error:
                problem = error.errors()[0]["msg"].replace("Input", "It", 1)
                raise UsageError(f"{title}'s {name} is {value!r:.40}. {problem}.") from None
            if type(value) in (int, float) and value <= 0:
                raise UsageError(f"{title}'s {name} is {value}. It should be above 0.")
    for name, parameter in named.items():
        if name not in options and parameter.default is parameter.empty:
            how = f"Write {title}:SOURCE, or give" if name == "source" else "Give"
            raise UsageError(f"{title} needs its {name}. {how} it as an option in surestep.toml.")
    return dict(options)


def call_with(function: Function, arguments: dict[str, Any]) -> Any:
    """Call by name, also a function that has positional-only parameters or `*args`."""
    parameters = inspect.signature(function).parameters.values()
    starred = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    named, positional = dict(arguments), []
    for p in parameters:
        if p.kind is p.VAR_POSITIONAL:
            positional += named.pop(p.name, ())
        elif p.kind is p.POSITIONAL_ONLY or (starred and p.kind is p.POSITIONAL_OR_KEYWORD):
            positional.append(named.pop(p.name, p.default))
    return function(*positional, **named)
