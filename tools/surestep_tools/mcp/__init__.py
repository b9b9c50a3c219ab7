"""The tools of MCP servers, over stdio or streamable HTTP."""

import asyncio
import json
import os
import re
import shlex
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from llama_index.core.tools import FunctionTool, ToolMetadata
from mcp import Client, StdioServerParameters

from surestep_tools.common.errors import ToolError, suggest, warn
from surestep_tools.common.making import marked, snake_case, unique
from surestep_tools.common.schemas import model_from_schema
from surestep_tools.common.text import cut, expand, read_text, secrets_in, short, without
from surestep_tools.mcp.connection import Connection, Server

_MOST_PAGES = 1000


def _server(name: str, entry: Any, folder: Path | None) -> Server:
    secrets: set[str] = set()
    folder = folder or Path.cwd()
    workspace = folder.parent if folder.name in (".vscode", ".cursor") else folder

    def filled(value: object) -> str:
        text = str(value).replace("${workspaceFolder}", str(workspace))
        return expand(text.replace("${userHome}", str(Path.home())), secrets)

    try:
        if url := entry.get("url") or entry.get("serverUrl"):
            url, headers = filled(url), {k: filled(v) for k, v in entry.get("headers", {}).items()}
            kind = entry.get("type", entry.get("transport"))
            sse = None if kind is None else str(kind).lower() == "sse"
            return Server(name, None, url, headers, sse, frozenset(secrets | secrets_in(headers)))
        env = {key: filled(value) for key, value in entry.get("env", {}).items()}
        secrets |= secrets_in(env)
        if isinstance(entry.get("args"), str) or not entry["command"].strip():
            raise TypeError
        program = StdioServerParameters(
            command=os.path.expanduser(filled(entry["command"]).strip()),  # noqa: PTH111
            args=[filled(argument) for argument in entry.get("args", ())],
            env=env,
            cwd=workspace / filled(entry.get("cwd", ".")),
        )
    except (AttributeError, KeyError, TypeError):
        raise ToolError(
            f'MCP server "{name}" is not set out rightly.\n'
            'Give it a "url", or a "command" with a list of "args" and an object "env".'
        ) from None
    return Server(name, program, secrets=frozenset(secrets))


def _entries(source: Any) -> tuple[Mapping[str, Any], Path | None]:
    """Each server's entry by name, and the folder of the file that held them."""
    if isinstance(source, Mapping):
        if isinstance(source.get("command", source.get("url")), str):
            return {"mcp": source}, None
        return source.get("mcpServers", source.get("servers", source)) or {}, None
    if isinstance(source, str) and re.match("https?://", source, re.IGNORECASE):
        return {re.sub(r".*?//(.*@)?|[/?].*", "", source): {"url": source}}, None
    if (
        isinstance(source, os.PathLike)
        or re.fullmatch(r"(?i)\S*\.json", str(source))
        or (str(source).lower().endswith(".json") and Path(source).expanduser().is_file())
    ):
        path = Path(source).expanduser().absolute()
        # Editors allow comments and a last comma in these files.
        loose = r'("(?:\\.|[^"\\])*")|//.*|,(?=\s*[}\]])'
        text = re.sub(loose, r"\1", re.sub(loose, r"\1", read_text(path, 2**22)))
        try:
            return _entries(dict(json.loads(text)))[0], path.parent
        except (ValueError, TypeError) as error:
            raise ToolError(f"{path} is not a JSON object ({error}). Fix that.") from None
    try:
        command, *args = shlex.split(source) if isinstance(source, str) else source
    except ValueError:
        raise ToolError(
            "that is no command. Give an MCP server's command, URL or JSON file."
        ) from None
    return {Path(command).name: {"command": command, "args": args}}, None


def _is_off(entry: Any) -> bool:
    return isinstance(entry, Mapping) and bool(
        entry.get("disabled") or entry.get("enabled") is False
    )


async def _all_tools(client: Client) -> list[Any]:
    tools: dict[str, Any] = {}
    cursors: list[str | None] = [None]
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursors[-1])
        tools |= {tool.name: tool for tool in page.tools}
        if page.next_cursor in cursors:
            break
        cursors.append(page.next_cursor)
    return list(tools.values())


def _block_text(block: Any) -> str:
    inner = getattr(block, "resource", block)
    text = getattr(inner, "text", None)
    return text if text is not None else f"({block.type} {getattr(inner, 'uri', 'not shown')})"


def _repeats(data: Any, texts: list[str]) -> bool:
    """Whether the text is this data again, as most servers send it, with or without its wrapper."""
    read: list[Any] = []
    for text in texts:
        try:
            read.append(json.loads(text))
        except (ValueError, RecursionError):
            read.append(text)
    forms = [data, *(data.values() if isinstance(data, dict) and len(data) == 1 else ())]
    return bool(texts) and any(form in (read, texts) or form in (*read, *texts) for form in forms)


def _parts(result: Any) -> list[str]:
    texts, data = [_block_text(block) for block in result.content], result.structured_content
    known = data is None or _repeats(data, texts)
    return texts if known else [*texts, json.dumps(data, ensure_ascii=False)]


class _Link:
    """Held by a server's tools. When the last of them goes, so does the server."""

    def __init__(self, server: Server, seconds: float, characters: int) -> None:
        self.connection, self._seconds, self._characters = Connection(server), seconds, characters
        weakref.finalize(self, self.connection.close).atexit = False

    def _text(self, result: Any) -> str:
        text = without(self.connection.server.secrets, "\n".join(_parts(result)))
        if result.is_error:
            raise ToolError(short(text, 400) or "the tool failed.")
        return cut(text, self._characters)

    def tool(self, name: str, remote: Any, approval: str) -> FunctionTool:
        def start(args: dict[str, Any]) -> Any:
            return self.connection.submit(lambda c: c.call_tool(remote.name, args), self._seconds)

        def call(**args: Any) -> str:
            return self._text(start(args).result())

        async def acall(**args: Any) -> str:
            return self._text(await asyncio.wrap_future(start(args)))

        hint = remote.annotations and remote.annotations.read_only_hint
        said = remote.annotations and remote.annotations.destructive_hint
        # By the protocol, a tool writes and is destructive unless it says otherwise.
        reads, destroys = bool(hint), not hint and said is not False
        asks = {"destructive": destroys, "writes": not reads, "all": True, "none": False}[approval]
        schema = model_from_schema(remote.input_schema, nulls=True)
        description = short((remote.description or "").strip().split("\n\n")[0], 300)
        tool = FunctionTool(call, ToolMetadata(description, name, schema), acall)
        hinted = hint is not None or said is not None
        return marked(read_only=reads if hinted else None, needs_approval=asks)(tool)


def _offered(links: list[_Link], seconds: float, *, all_needed: bool) -> list[tuple[_Link, Any]]:
    """A server that fails is left out with a warning, as long as another works."""
    listings = {link: link.connection.submit(_all_tools, seconds) for link in links}
    errors = {link: error for link, listing in listings.items() if (error := listing.exception())}
    for error in errors.values():
        if all_needed or len(errors) == len(links):
            raise error
        warn(f"{error} Its tools are left out.")
    return [(link, t) for link in links if link not in errors for t in listings[link].result()]


def mcp_tools(
    source: str | os.PathLike[str] | list[str] | dict[str, Any],
    *,
    servers: list[str] | None = None,
    only: list[str] | None = None,
    approval: Literal["destructive", "writes", "all", "none"] = "destructive",
    seconds: float = 60,
    characters: int = 4000,
) -> list[FunctionTool]:
    """The tools of one or more servers. Each stays connected for as long as its tools are in use.

    Args:
        source: A URL; a command, as text or a list; or `mcpServers` JSON, as a file or a dict.
        servers: Start only the servers of these names.
        only: Keep the tools of these names.
        approval: Which calls need it: those that the server marks as "destructive", or "writes",
            which are all that it does not mark as read-only.
        seconds: The limit for one call.
        characters: How much of a result the model is shown.
    """
    if approval not in ("destructive", "writes", "all", "none"):
        raise ToolError(f'approval is "{approval}". Choose from: destructive, writes, all, none.')
    entries, folder = _entries(source)
    if absent := [name for name in servers or () if name not in entries]:
        raise ToolError(f'no MCP server is called "{absent[0]}". {suggest(absent[0], entries)}')
    wanted = servers or [name for name, entry in entries.items() if not _is_off(entry)]
    links = [_Link(_server(name, entries[name], folder), seconds, characters) for name in wanted]
    try:
        found = _offered(links, seconds, all_needed=bool(servers))
        names = [remote.name for _, remote in found]
        if missing := [name for name in only or () if name not in names]:
            raise ToolError(
                f'the MCP server has no tool "{missing[0]}". {suggest(missing[0], names)}'
            )
        if not found:
            raise ToolError(
                "no MCP server offers a tool. Check that one is listed and not disabled."
            )
    except BaseException:
        for link in links:
            link.connection.close().result()
        raise
    tools: dict[str, FunctionTool] = {}
    for link, remote in found:
        if not only or remote.name in only:
            prefix = f"{snake_case(link.connection.server.name)}_" * (names.count(remote.name) > 1)
            name = unique(prefix + remote.name, tools)
            tools[name] = link.tool(name, remote, approval)
    return list(tools.values())


tools = mcp_tools
