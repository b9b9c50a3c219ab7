"""From a Python function to the pydantic model of its arguments.

LlamaIndex's own version drops constraints given with `Annotated`, and cannot resolve the string
annotations that `from __future__ import annotations` makes.
"""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import docstring_parser
from llama_index.core.workflow import Context
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo

from surestep.errors import UsageError
from surestep.text.formatting import suggest

Function = Callable[..., Any]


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


def _hints(function: Function) -> dict[str, Any]:
    inner = underlying(function)
    if not (inspect.isroutine(inner) or inspect.isclass(inner)):
        inner = type(inner).__call__
    return get_type_hints(inner, include_extras=True)


def context_parameter(function: Function) -> str | None:
    """The parameter that takes the workflow's `Context`, which the model does not fill in."""
    try:
        hints = _hints(function).items()
    except NameError:  # A LlamaIndex tool has its own schema, and may name types that are gone.
        return None
    return next((name for name, hint in hints if (get_origin(hint) or hint) is Context), None)


def state_class(function: Function) -> type[BaseModel] | None:
    """The `State` of a parameter that is a `Context[State]`."""
    parameter = context_parameter(function)
    named = get_args(_hints(function)[parameter]) if parameter else ()
    return next((k for k in named if inspect.isclass(k) and issubclass(k, BaseModel)), None)


def arguments_model(function: Function, leave_out: Collection[str] = ()) -> type[BaseModel]:
    hints = _hints(function)
    notes = split_docstring(inspect.getdoc(underlying(function)) or "")[1]
    hidden = {*leave_out, *getattr(function, "keywords", ()), context_parameter(function)}
    parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        name = parameter.name
        if name in hidden or parameter.kind is parameter.VAR_KEYWORD:
            continue
        hint, default = hints.get(name, Any), parameter.default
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
