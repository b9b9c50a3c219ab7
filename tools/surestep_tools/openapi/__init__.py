"""Any REST API as tools, from its OpenAPI 3.0 or 3.1 document."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, Literal

import httpx
from llama_index.core.tools import FunctionTool

from surestep_tools.common.errors import ToolError, suggest
from surestep_tools.common.http import web_address
from surestep_tools.common.making import schema_tool, snake_case, unique
from surestep_tools.common.text import expand, secrets_in, variable, without
from surestep_tools.openapi import loading, spec
from surestep_tools.openapi.calling import Caller, credentials
from surestep_tools.openapi.operations import Credentials, Operation
from surestep_tools.openapi.spec import Node, Schemas

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options")
Entry = tuple[str, str, str, Node, Node]
"""A tool's name, its method, its path, the path's own item, and the operation."""


def _entries(document: Node, schemas: Schemas) -> Iterator[Entry]:
    taken: set[str] = set()
    for path, written in (document.get("paths") or {}).items():
        item = schemas.resolve(written) if str(path).startswith("/") else {}
        for method in _METHODS:
            if isinstance(details := item.get(method), dict):
                given = str(details.get("operationId") or "")
                # FastAPI's ids repeat the path and the method.
                given = given.removesuffix(re.sub(r"\W", "_", path) + f"_{method}")
                name = snake_case(given) or snake_case(f"{method} {path.replace('{', 'by ')}")
                taken.add(name := unique(name, taken))
                yield name, method.upper(), path, item, details


def _chosen(entries: list[Entry], tags: list[str], operations: list[str]) -> list[Entry]:
    def labels(kind: str, entry: Entry) -> list[str]:
        name, method, path, _, details = entry
        own = [name, details.get("operationId") or name, f"{method} {path}"]
        return [
            str(label).lower() for label in ((details.get("tags") or ()) if kind == "tag" else own)
        ]

    if not (tags or operations):
        return entries
    kept: set[str] = set()
    for kind, wanted in [*(("tag", t) for t in tags), *(("operation", o) for o in operations)]:
        found = {
            e[0] for e in entries if any(fnmatchcase(x, wanted.lower()) for x in labels(kind, e))
        }
        if not found:
            known = dict.fromkeys(label for entry in entries for label in labels(kind, entry))
            raise ToolError(f'the API has no {kind} "{wanted}". {suggest(wanted, known)}')
        kept |= found
    return [entry for entry in entries if entry[0] in kept]


def _server(holders: list[Node], origin: httpx.URL | None) -> str:
    server: Node = next((holder["servers"][0] for holder in holders if holder.get("servers")), {})
    address = str(server.get("url") or "/")
    for name, setting in (server.get("variables") or {}).items():
        address = address.replace(f"{{{name}}}", str(setting.get("default", "")))
    if origin is None and "://" not in address:
        raise ToolError("the spec does not say where the API is. Give its address as base_url.")
    return str(web_address(address, origin)).rstrip("/")


def _keys(
    key_env: str | dict[str, str] | None, schemes: dict[str, Node]
) -> Callable[[list[Node] | None, bool], Credentials]:
    """Gives the credentials for an operation, from its requirements and whether it is elsewhere."""
    names = dict.fromkeys(schemes or [""], key_env) if isinstance(key_env, str) else key_env or {}
    if unknown := [name for name in names if name and name not in schemes]:
        raise ToolError(f'the API has no scheme "{unknown[0]}". {suggest(unknown[0], schemes)}')
    keys = {name: credentials(schemes.get(name, {}), variable(env)) for name, env in names.items()}

    def choose(requirements: list[Node] | None, elsewhere: bool) -> Credentials:
        met = (needed for needed in requirements or () if needed and needed.keys() <= keys.keys())
        is_open = requirements is not None and not any(requirements)
        found = Credentials()
        for name in next(met, [] if is_open or elsewhere else list(keys)[:1]):
            for place in ("headers", "query", "cookies"):
                getattr(found, place).update(getattr(keys[name], place))
        return found

    return choose


def openapi_tools(
    source: str | os.PathLike[str],
    *,
    base_url: str | None = None,
    tags: list[str] | None = None,
    operations: list[str] | None = None,
    key_env: str | dict[str, str] | None = None,
    headers: dict[str, str] | None = None,
    approval: Literal["writes", "all", "none"] = "writes",
    seconds: float = 30,
    characters: int = 4000,
) -> list[FunctionTool]:
    """A tool for each operation.

    Args:
        source: The spec's URL or path, in JSON or YAML.
        base_url: Where the API is, if not where the spec says.
        tags: Keep the operations that have one of these tags.
        operations: Keep these, by id, tool name or "GET /path". A * matches anything.
        key_env: The environment variable that holds the key, or one for each security scheme.
        headers: Sent with every call. ${NAME} is filled in from the environment.
        approval: Which calls need it. "writes" is every method but GET and HEAD.
        seconds: The limit for one call.
        characters: How much of a reply the model is shown.
    """
    if approval not in ("writes", "all", "none"):
        raise ToolError(f'approval is "{approval}". Choose from: writes, all, none.')
    variables = [key_env] if isinstance(key_env, str) else (key_env or {}).values()
    secrets = set(map(variable, variables))
    fixed = {name.lower(): expand(value, secrets) for name, value in (headers or {}).items()}
    secrets |= secrets_in(fixed) | {
        fixed[n.lower()] for n, v in (headers or {}).items() if re.fullmatch(r"\$\{\w+\}", v)
    }
    base_url = base_url and str(web_address(expand(base_url)))
    if not all(text.isascii() and text.isprintable() for text in (*secrets, *fixed.values())):
        raise ToolError("a key or a header holds characters that HTTP cannot carry. Copy it again.")
    document, origin = loading.load(source, fixed if _same_host(source, base_url) else {})
    schemas = Schemas(document)
    tools = []
    try:
        declared = (document.get("components") or {}).get("securitySchemes") or {}
        schemes = {name: schemas.resolve(scheme) for name, scheme in declared.items()}
        hidden = {(str(s.get("in")), str(s.get("name")).lower()) for s in schemes.values()}
        hidden |= {("header", name) for name in fixed}
        keys_for, entries = _keys(key_env, schemes), list(_entries(document, schemas))
        caller = Caller(dict.fromkeys(entry[2] for entry in entries), secrets, seconds, characters)
        for name, method, path, item, details in _chosen(entries, _many(tags), _many(operations)):
            operation = Operation(method, path)
            parameters = [*(item.get("parameters") or ()), *(details.get("parameters") or ())]
            operation.add_parameters(parameters, schemas, hidden)
            operation.add_body(schemas.resolve(details.get("requestBody")), schemas)
            base = _server(
                [{"servers": [{"url": base_url}]} if base_url else {}, details, item, document],
                origin,
            )
            own = not base_url and (details.get("servers") or item.get("servers"))
            elsewhere = bool(own and document.get("servers")) and not _same_host(
                base, _server([document], origin)
            )
            security = details.get("security", document.get("security") or None)
            keys = keys_for(security, elsewhere)
            trusted = not elsewhere or any(security or ())
            keys.headers |= {n: v for n, v in fixed.items() if trusted or without(secrets, v) == v}
            is_keyed = any(without(secrets, v) != v for v in keys.headers.values()) or any(
                (keys.query, keys.cookies, key_env and keys.headers)
            )
            if is_keyed and origin and not base_url and not _same_host(source, base):
                raise ToolError(
                    f"the spec would have the key sent to {base}, which is another server than "
                    f'its own.\nIf that is right, pass base_url="{base}".'
                )
            reads = method in ("GET", "HEAD")
            asks = approval == "all" or (approval == "writes" and not reads)
            call = _bound(caller, operation, base, keys)
            description = _description(name, details) or f"{method} {path}"
            tools.append(
                schema_tool(
                    name, description, operation.schema, call, read_only=reads, needs_approval=asks
                )
            )
    except (AttributeError, TypeError, KeyError, RecursionError) as error:
        raise ToolError(
            f"the spec is not valid OpenAPI ({error}). Check it with a validator."
        ) from error
    if not tools:
        raise ToolError("the spec has no operations. Check that it is the whole document.")
    return tools


def _same_host(source: object, base_url: str | None) -> bool:
    """Whether the spec is served by the API itself, and so may be sent its headers."""
    ends = (re.match(r"https?://[^/?#]*", str(url).lower()) for url in (source, base_url))
    first, second = (end and end[0] for end in ends)
    return bool(first) and first == second


def _many(given: str | list[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _description(name: str, details: Node) -> str:
    title = spec.summary(details.get("summary"), 160)
    # A summary that only repeats the name says less than the description.
    useful = title if snake_case(title) != name else ""
    text = useful or spec.summary(details.get("description"), 160) or title
    return text + "." * text[-1:].isalnum()


def _bound(
    caller: Caller, operation: Operation, base: str, keys: Credentials
) -> Callable[..., str]:
    def call(**args: Any) -> str:
        return caller.call(operation, base, keys, args)

    return call


tools = openapi_tools
